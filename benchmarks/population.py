"""Seeded people and messages, and a quick way to fill a data folder with them."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import insert, update

from adapters.cli.storage import DATABASE_FILE
from adapters.console.events import PLATFORM
from bot.settings import Settings
from memory.index.edge import EdgeIndex
from memory.index.embedder import DEFAULT_MODEL, LocalEmbedder
from memory.index.indexer import Indexer
from memory.index.protocol import Dense
from memory.records import SLOT_BITS, Access, Fact, Memory, Mode, Person, Place, Reach, Role, Turn
from memory.store import memories, people, places, schema
from memory.store.database import Database, in_batches
from memory.store.migrations import migrate
from memory.store.sqlite import SqliteDatabase

POOL = 1000
SITTING = 20  # Messages.
FACT_EVERY = 5
START = datetime(2024, 1, 1, 9, tzinfo=UTC)
CHANNEL = Place(PLATFORM, "default", "general", Access.OPEN, name="general")
SHARED = [Place(PLATFORM, "default", f"team-{n}", Access.OPEN, name=f"team-{n}") for n in range(5)]
VOCABULARY, EXTRA_WORDS = 20_000, 6

NAMES = "Ana Ben Chidi Dara Emil Farah Goran Hana Ivo Jun Kofi Lena Mateo Nadia Omar Priya".split()  # noqa: SIM905
THINGS = (  # noqa: SIM905
    "bicycle guitar camera telescope kayak sofa laptop piano tent oven lamp printer drone scooter aquarium "
    "violin bookshelf jacket kettle mattress projector saddle skateboard teapot wardrobe watch easel drum"
).split()
CITIES = [
    "Lisbon",
    "Oslo",
    "Kyoto",
    "Nairobi",
    "Lima",
    "Quebec",
    "Hanoi",
    "Tallinn",
    "Porto",
    "Denver",
    "Cairo",
    "Perth",
    "Zagreb",
    "Seville",
]
RELATIONS = "sister uncle neighbour manager cousin dentist landlord coach flatmate grandmother".split()  # noqa: SIM905
DEEDS = {"bought": "buy", "sold": "sell", "repaired": "repair", "borrowed": "borrow", "lost": "lose"}
ASIDES = (
    "",
    "It took most of the afternoon.",
    "The weather was awful, but it was worth the trip.",
    "Work has been so busy that I nearly forgot to mention it.",
    "We had dinner by the river afterwards and talked until the place closed.",
    "Have you ever done that?",
)


def texts(count: int, seed: int = 0) -> list[str]:
    """Return distinct messages of one to three sentences."""
    chance = random.Random(seed)
    made: dict[str, None] = {}
    while len(made) < count:
        deed, thing, city, relation = (chance.choice(list(o)) for o in (DEEDS, THINGS, CITIES, RELATIONS))
        asides = " ".join(chance.sample(ASIDES, 2)).strip()
        made[f"I {deed} the {thing} in {city} with my {relation}. {asides}"] = None
    return list(made)


def questions(count: int, seed: int = 0) -> list[str]:
    chance = random.Random(seed)
    forms = (
        "Where did I {deed} the {thing}?",
        "What did I do with my {relation} in {city}?",
        "When did I {deed} the {thing} in {city}?",
    )
    return [
        chance.choice(forms).format(
            deed=chance.choice(list(DEEDS.values())),
            thing=chance.choice(THINGS),
            city=chance.choice(CITIES),
            relation=chance.choice(RELATIONS),
        )
        for _ in range(count)
    ]


def person(number: int) -> Person:
    return Person(PLATFORM, f"person-{number}", NAMES[number % len(NAMES)])


def generate(
    count: int, headcount: int, *, channel: bool = False, shared: bool = False, seed: int = 0
) -> Iterator[Memory]:
    """Yield people's DM turns and facts, interleaved as they would arrive, or turns of `CHANNEL` or `SHARED`."""
    chance, pool = random.Random(seed), texts(min(POOL, count), seed)
    everyone = [person(number) for number in range(headcount)]
    homes = [CHANNEL if channel else Place.direct(one) for one in everyone]
    if shared:
        homes, channel = [SHARED[number % len(SHARED)] for number in range(headcount)], True
    said: Counter[str] = Counter()
    for number in range(count):
        who = number % headcount
        speaker, place = everyone[who], homes[who]
        sitting, position = divmod(said[place.channel_key], SITTING)
        common: dict[str, Any] = {
            "text": chance.choice(pool),
            "at": START + timedelta(hours=sitting * (2 if channel else 48), minutes=position),
            "owner": speaker.key,
            "speaker": speaker.name,
            "space": place.space_key,
            "channel": place.channel_key,
            "conversation": place.conversation_key,
            "access": place.access,
            "era": 0,
            "source": f"generated-{number}",
        }
        rounds, step = divmod(number // headcount + 1, FACT_EVERY)
        if step == 0 and not channel:
            yield Fact(**common, number=rounds)
            continue
        said[place.channel_key] += 1
        first_slot = (
            1 + sitting * headcount + (who % len(SHARED) if shared else 0 if channel else who)
        ) << SLOT_BITS
        common["reach"] = Reach.SPACE if shared else Reach.USUAL
        yield Turn(**common, role=Role.HEARD if channel else Role.ADDRESSED, slot=first_slot + position)


def varied(records: Iterable[Memory]) -> Iterator[Memory]:
    """Yield the memories with made-up words added, a few common and most rare, so that all texts differ."""
    chance = random.Random(0)
    for memory in records:
        words = " ".join(f"w{int(VOCABULARY ** chance.random())}" for _ in range(EXTRA_WORDS))
        yield replace(memory, text=f"{memory.text} ({words})")


class ReusingEmbedder(LocalEmbedder):
    """The default embedder, run once for each distinct text."""

    def __init__(self) -> None:
        super().__init__(DEFAULT_MODEL, settings_for(Path()).cache_dir)
        self._known: dict[str, Dense] = {}

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, await super().embed_documents(new), strict=True))
        return [self._known[text] for text in texts]


class SyntheticEmbedder(ReusingEmbedder):
    """Embeds `varied` texts quickly: the real vector of the sentences, moved a little by each added word."""

    def __init__(self) -> None:
        super().__init__()
        self._moves = np.random.default_rng(0).normal(size=(VOCABULARY, self.dimensions))
        self._moves *= 0.5 / np.sqrt(EXTRA_WORDS * self.dimensions)

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]:
        real = await super().embed_documents([text.partition(" (")[0] for text in texts])
        moves = [self._moves[[int(n) for n in re.findall(r"\d+", text)]].sum(axis=0) for text in texts]
        vectors: list[Dense] = (np.array(real) + moves).tolist()
        return vectors


def variables_for(folder: Path) -> dict[str, str]:
    return {"CONFIDANT_DATA_DIR": str(folder), "CONFIDANT_RATE_LIMIT": "off"}


def settings_for(folder: Path, **variables: str) -> Settings:
    """Return default settings, so that a benchmark cannot reach a real bot's model or index."""
    defaults = {field.validation_alias: field.default for field in Settings.model_fields.values()}
    del defaults["CONFIDANT_CACHE_DIR"]
    return Settings(**defaults | variables_for(folder) | variables)


async def fill(folder: Path, records: Iterable[Memory], embedder: ReusingEmbedder) -> None:
    """Make a new data folder that holds these memories, stored and indexed."""
    folder.mkdir(parents=True)
    index = EdgeIndex(folder / "index")
    database = SqliteDatabase(folder / DATABASE_FILE)
    try:
        await migrate(database)
        indexer = Indexer(database, index, embedder)
        await indexer.open()
        await indexer.left_to_rebuild()
        for batch in in_batches(enumerate(records, 1), 1000):
            await store(database, dict(batch))
            await indexer.sync([str(memory_id) for memory_id, _ in batch])
    finally:
        await index.close()
        await database.close()


async def store(database: Database, batch: dict[int, Memory]) -> None:
    """Insert a batch with one statement for each kind, which is faster than adding one by one."""
    async with database.write() as transaction:
        for kind in (Turn, Fact):
            if rows := [{**memories.to_values(m), "id": n} for n, m in batch.items() if isinstance(m, kind)]:
                await transaction.execute(insert(schema.memories), rows)
        claims = [{"channel": m.channel, "message_id": m.source, "memory_id": n} for n, m in batch.items()]
        await transaction.execute(insert(schema.claims), claims)
        for owner, last in {m.owner: m.number for m in batch.values() if isinstance(m, Fact)}.items():
            await people.update(transaction, str(owner), facts_numbered=last)
        used = {memory.channel for memory in batch.values()}
        for place in (CHANNEL, *SHARED):
            if place.channel_key in used:
                await places.record(transaction, place)
                channel = schema.channels.c.key == place.channel_key
                mode = Mode.LISTEN if place is CHANNEL else Mode.SHARE
                await transaction.execute(update(schema.channels).where(channel).values(mode=mode))
