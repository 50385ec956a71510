"""Priority follows use. It only nudges the ranking and the profile, so nothing important fades."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import IntEnum

from sqlalchemy import bindparam, update

from memory.errors import describe
from memory.records import Memory, Turn
from memory.store.database import Database, in_batches
from memory.store.schema import memories

log = logging.getLogger(__name__)

SAVE_SECONDS = 60  # A crash loses this much of the counts.


class Priority(IntEnum):
    LOW = 0
    MEDIUM = 1
    HIGH = 2


def priority(memory: Memory, now: datetime) -> Priority:
    age = now - memory.at
    if isinstance(memory, Turn) and memory.summarised:
        return Priority.LOW
    if memory.uses > 10 and age < timedelta(days=7):
        return Priority.HIGH
    return Priority.MEDIUM if memory.uses > 5 or age < timedelta(days=30) else Priority.LOW


class UseCounter:
    """Counts uses in memory and saves them later, so that a reply waits for no write."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: Counter[int] = Counter()

    def count(self, used: Iterable[Memory]) -> None:
        self._unsaved.update(memory.id for memory in used)

    async def save(self) -> None:
        counted, self._unsaved = self._unsaved, Counter()
        add = (
            update(memories)
            .where(memories.c.id == bindparam("one"))
            .values(uses=memories.c.uses + bindparam("more"))
        )
        try:
            for batch in in_batches(counted.items(), 500):
                async with self._database.write() as transaction:
                    await transaction.execute(add, [{"one": one, "more": more} for one, more in batch])
        except Exception as error:
            log.warning("A minute's counts of use are lost: %s", describe(error))

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            await self.save()
