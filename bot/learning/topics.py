"""A topic for a fact that no model has given one: the nearest of a few, by meaning."""

import asyncio
import logging

import numpy as np

from bot.text.translation import N_, tr
from memory.errors import describe
from memory.index.protocol import Dense, Embedder

log = logging.getLogger(__name__)

LEAST_COSINE = 0.18
_TOPICS = {
    N_("about you"): "my name, age, birthday and pronouns",
    N_("answers"): "how you should answer me: short, concise or detailed replies, tone and language",
    N_(
        "food"
    ): "food, drink, cooking, diet, allergies, coffee, restaurants, pizza, sushi, noodles, cheese and fruit",
    N_("work"): "my job, company, office, colleagues and career",
    N_("technology"): "programming languages, Python, Java, software and computers",
    N_("home"): "the city where I live, my house and moving",
    N_("family"): "my family, partner, children and friends",
    N_("pets"): "pets, dogs, cats and animals",
    N_("travel"): "travel, holidays and countries to visit",
    N_("music"): "music, bands, songs and instruments",
    N_("books and films"): "books, authors, films, actors and television",
    N_("sport"): "sport, exercise, running, steps and fitness",
    N_("money"): "budget, spending and saving money",
    N_("learning"): "school, studying and learning a language",
    N_("hobbies"): "hobbies, games, crafts, art and gardening",
}


def shown(topic: str | None) -> str:
    """Return a topic for a person to read. One that a model named is in their message's language already."""
    if not topic:
        return tr("other")
    return tr(topic) if topic in _TOPICS else topic


class Topics:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: list[Dense] = []

    async def of(self, text: str) -> str:
        if not self._embedder.can_read(text):
            return ""
        try:
            vector = await self._embedder.embed_query(text)
            self._vectors = self._vectors or await asyncio.gather(
                *map(self._embedder.embed_query, _TOPICS.values())
            )
        except Exception as error:
            log.warning("A fact has no topic, because the embedder failed: %s", describe(error))
            return ""
        cosines = np.array(self._vectors) @ vector
        return list(_TOPICS)[cosines.argmax()] if cosines.max() >= LEAST_COSINE else ""
