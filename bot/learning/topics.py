"""A topic for a fact that no model has given one: the nearest of a few, by meaning."""

import asyncio
import logging

import numpy as np

from memory.errors import describe
from memory.index.protocol import Dense, Embedder

log = logging.getLogger(__name__)

OTHER = "other"
LEAST_COSINE = 0.18
_TOPICS = {
    "about you": "my name, age, birthday and pronouns",
    "answers": "how you should answer me: short, concise or detailed replies, tone and language",
    "food": "food, drink, cooking, diet, allergies, coffee, restaurants, pizza, sushi, noodles, cheese and fruit",
    "work": "my job, company, office, colleagues and career",
    "technology": "programming languages, Python, Java, software and computers",
    "home": "the city where I live, my house and moving",
    "family": "my family, partner, children and friends",
    "pets": "pets, dogs, cats and animals",
    "travel": "travel, holidays and countries to visit",
    "music": "music, bands, songs and instruments",
    "books and films": "books, authors, films, actors and television",
    "sport": "sport, exercise, running, steps and fitness",
    "money": "budget, spending and saving money",
    "learning": "school, studying and learning a language",
    "hobbies": "hobbies, games, crafts, art and gardening",
}


class Topics:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: list[Dense] = []

    async def of(self, text: str) -> str:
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
