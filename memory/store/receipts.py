"""Which memories a reply's prompt held."""

from collections.abc import Collection, Iterable

from sqlalchemy import delete, insert, select

from memory.store.database import Sql, Transaction, in_batches
from memory.store.schema import receipts

_INSERT = insert(receipts)


async def add(
    transaction: Transaction, holder_id: int, held: Iterable[int], recalled: Collection[int] = ()
) -> None:
    rows = [{"holder_id": holder_id, "memory_id": one, "recalled": one in recalled} for one in set(held)]
    if rows:
        await transaction.execute(_INSERT, rows)


async def holders_of(sql: Sql, memory_ids: Iterable[int]) -> set[int]:
    """Return whatever held one of these, or held something that did, however far that goes."""
    found: set[int] = set()
    for batch in in_batches(memory_ids):
        chain = select(receipts.c.holder_id).where(receipts.c.memory_id.in_(batch)).cte(recursive=True)
        chain = chain.union(
            select(receipts.c.holder_id).join(chain, receipts.c.memory_id == chain.c.holder_id)
        )
        found |= {row.holder_id for row in await sql.fetch(select(chain))}
    return found


async def direct_holders(sql: Sql, memory_ids: Iterable[int]) -> dict[int, set[int]]:
    """Return, for each of these memories that anything held, the ids of what held it."""
    found: dict[int, set[int]] = {}
    for batch in in_batches(memory_ids):
        for row in await sql.fetch(select(receipts).where(receipts.c.memory_id.in_(batch))):
            found.setdefault(row.memory_id, set()).add(row.holder_id)
    return found


async def held_by(sql: Sql, holder_ids: Iterable[int]) -> set[int]:
    """Return all that any of these held."""
    return {
        row.memory_id
        for batch in in_batches(holder_ids)
        for row in await sql.fetch(
            select(receipts.c.memory_id).where(receipts.c.holder_id.in_(batch)).distinct()
        )
    }


async def prune(transaction: Transaction, erased: Collection[int]) -> None:
    """Remove the receipts of erased holders, except those through which a later erasure must reach one that stays."""
    holders, needless = await direct_holders(transaction, erased), set[int]()
    for one in sorted(erased, reverse=True):  # A holder is newer than the holders that it held.
        if holders.get(one, set()) <= needless:
            needless.add(one)
    await remove(transaction, needless)


async def remove(transaction: Transaction, holder_ids: Iterable[int]) -> None:
    for batch in in_batches(holder_ids):
        await transaction.execute(delete(receipts).where(receipts.c.holder_id.in_(batch)))


async def of(sql: Sql, holder_id: int) -> dict[int, bool]:
    """Return each memory that a reply or summary held, and whether that was recalled rather than merely recent."""
    rows = await sql.fetch(select(receipts).where(receipts.c.holder_id == holder_id))
    return {row.memory_id: row.recalled for row in rows}
