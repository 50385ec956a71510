"""A person with 500 facts, of which 20 scattered ones are worth keeping."""

import random
from datetime import UTC, datetime

from memory.records import Fact, Place
from memory.store import facts

_WANTED = sorted(random.Random(1).sample(range(11, 501), 18))
TEXTS = {
    **{number: f"Locker {number} holds cables" for number in range(1, 501)},
    **{number: f"Cousin {number} plays chess" for number in _WANTED},
    3: "Is allergic to <peanuts> & " + "🥜" * 200,
    8: "Lives in Oslo",
}
WORTH_KEEPING = [TEXTS[number] for number in (3, 8, *_WANTED)]


async def fill(core, person):
    origin = Place.direct(person).origin(datetime.now(UTC), 0)
    new = [Fact(**origin, text=text, owner=person.key, speaker="Ana") for text in TEXTS.values()]
    async with core.services.database.write() as transaction:
        await facts.add_many(transaction, person.key, new)


async def left(core, person):
    return [fact.text for fact in await facts.current(core.services.database, person.key)]
