"""Erasures that have begun. Each is a job with the ids that it has yet to take, so a crash only delays it."""

import secrets
from collections.abc import Collection

from sqlalchemy import delete, insert, select

from memory.store import audit, jobs
from memory.store.audit import AuditEntry
from memory.store.database import Sql, Transaction, in_batches
from memory.store.schema import erasure_items, erasures

RESUME_AFTER = 60  # Whoever begins one goes on with it at once. The queue takes it only after a failure.

_items = erasure_items.c


async def begin(
    transaction: Transaction, ids: Collection[int], entry: AuditEntry | None, *, urgent: bool
) -> str:
    """Record an erasure with the job that resumes it, and return its id."""
    erasure_id = secrets.token_hex(8)
    audited = entry._asdict() if entry else {}
    await transaction.execute(insert(erasures), {"id": erasure_id, "urgent": urgent, **audited})
    for batch in in_batches(ids):
        items = [{"erasure_id": erasure_id, "memory_id": memory_id} for memory_id in batch]
        await transaction.execute(insert(erasure_items), items)
    await jobs.enqueue(transaction, jobs.ERASE, [erasure_id], delay=RESUME_AFTER)
    return erasure_id


async def is_urgent(sql: Sql, erasure_id: str) -> bool:
    return bool(await sql.fetch(select(erasures.c.id).where(erasures.c.id == erasure_id, erasures.c.urgent)))


async def next_ids(sql: Sql, erasure_id: str, limit: int) -> set[int]:
    """Return the newest ids that are left, since a reply is newer than what its prompt held."""
    left = select(_items.memory_id).where(_items.erasure_id == erasure_id)
    return {row.memory_id for row in await sql.fetch(left.order_by(_items.memory_id.desc()).limit(limit))}


async def awaiting(sql: Sql, ids: Collection[int]) -> set[int]:
    """Return those of these memories that an erasure is about to take."""
    return {row.memory_id for row in await sql.fetch(select(erasure_items).where(_items.memory_id.in_(ids)))}


async def tick_off(transaction: Transaction, erasure_id: str, ids: Collection[int]) -> None:
    await transaction.execute(
        delete(erasure_items).where(_items.erasure_id == erasure_id, _items.memory_id.in_(ids))
    )


async def end(transaction: Transaction, erasure_id: str) -> None:
    """Remove an erasure that is done, and write its audit entry, once."""
    ended = delete(erasures).where(erasures.c.id == erasure_id).returning(erasures)
    for row in await transaction.fetch(ended):
        if row.change:
            await audit.add(transaction, AuditEntry(row.space, row.actor, row.change))
    await jobs.cancel(transaction, jobs.ERASE, erasure_id)
