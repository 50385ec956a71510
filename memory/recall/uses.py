"""Counts how often each memory is recalled, which raises its priority."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import bindparam, update

from memory.errors import describe
from memory.records import Memory
from memory.store.database import Database, in_batches
from memory.store.schema import memories

log = logging.getLogger(__name__)

SAVE_SECONDS = 60  # A crash loses this much of the counts.
_ADD = (
    update(memories)
    .where(memories.c.id == bindparam("used"))
    .values(uses=memories.c.uses + bindparam("more"))
)


class UseCounter:
    """Counts uses in memory and saves them later, so that a reply waits for no write."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: Counter[int] = Counter()

    def count(self, used: Iterable[Memory]) -> None:
        self._unsaved.update(memory.id for memory in used)

    async def save(self) -> None:
        counted, self._unsaved = self._unsaved, Counter()
        try:
            for batch in in_batches(counted.items(), 500):
                async with self._database.write() as transaction:
                    await transaction.execute(_ADD, [{"used": used, "more": more} for used, more in batch])
        except Exception as error:
            log.warning("A minute's counts of use are lost: %s", describe(error))

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            await self.save()
