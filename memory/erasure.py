"""The one place where memories are erased."""

import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from sqlalchemy import delete

from memory.records import Memory, Person, Place, Role
from memory.store import claims, jobs, memories, offers, people, receipts, turns
from memory.store.database import Database, Reader, Transaction, in_batches
from memory.store.memories import columns
from memory.store.schema import memories as table
from memory.words import fold


async def containing(sql: Reader, person: Person, words: str) -> list[Memory]:
    """A person's memories that hold every one of the words, taken literally."""
    wanted = fold(words).split()
    owned = await memories.owned_by(sql, person.key)
    return [m for m in owned if wanted and all(word in fold(m.text) for word in wanted)]


class Erasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def forget(self, person: Person, ids: Collection[int]) -> int:
        """Erase those of these memories that are the person's own, and count them."""
        async with self._database.write() as transaction:
            own = [m.id for m in await memories.by_ids(transaction, ids) if m.owner == person.key]
            await _erase(transaction, own)
        return len(own)

    async def forget_all(self, person: Person) -> int:
        async with self._database.write() as transaction:
            own = await memories.ids_where(transaction, columns.owner == person.key)
            await _erase(
                transaction, [*own, *await memories.ids_where(transaction, columns.answers == person.key)]
            )
            await people.update(transaction, person.key, forgot_all_at=time.time())
        return len(own)

    async def trim_context(self, channels: list[str]) -> None:
        async with self._database.write() as transaction:
            for channel in channels:
                await _drop_context(transaction, await turns.surplus_context(transaction, channel))

    async def clear_context(self, place: Place) -> None:
        async with self._database.write() as transaction:
            here = (columns.channel == place.channel_key, columns.role == Role.CONTEXT)
            await _drop_context(transaction, await memories.ids_where(transaction, *here))

    async def tidy(self, _: list[str]) -> None:
        """Remove what has outlived its time."""
        async with self._database.write() as transaction:
            await _drop_context(transaction, await turns.stale_context(transaction, datetime.now(UTC)))
            await claims.expire(transaction)
            await offers.expire(transaction)


async def _erase(transaction: Transaction, ids: Iterable[int]) -> None:
    """Erase memories and every reply that held one, since a reply can repeat an earlier reply."""
    doomed = found = set(ids)
    while found := await receipts.holders_of(transaction, found) - doomed:
        doomed = doomed | found
    for batch in in_batches(doomed):
        await transaction.execute(delete(table).where(columns.id.in_(batch)))
    await jobs.enqueue(transaction, jobs.INDEX, doomed)


async def _drop_context(transaction: Transaction, ids: Iterable[int]) -> None:
    """Context leaves no tombstone, or a busy channel would leave one for every message."""
    for batch in in_batches(ids):
        await claims.release(transaction, batch)
        await transaction.execute(delete(table).where(columns.id.in_(batch)))
