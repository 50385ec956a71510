"""What admins changed. An entry holds ids and settings, and no text that anyone wrote."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import insert, select

from memory.records import SpaceKey
from memory.store.database import Database, Sql, Transaction
from memory.store.schema import audit

SHOWN = 200


class AuditEntry(NamedTuple):
    space: SpaceKey
    actor: str
    change: str


async def add(transaction: Transaction, entry: AuditEntry) -> None:
    await transaction.execute(insert(audit), {**entry._asdict(), "at": time.time()})


async def record(database: Database, entry: AuditEntry) -> None:
    async with database.write() as transaction:
        await add(transaction, entry)


async def latest(sql: Sql, space: SpaceKey) -> list[tuple[datetime, AuditEntry]]:
    """Return a space's last entries with their times, newest first."""
    newest = select(audit).where(audit.c.space == space).order_by(audit.c.id.desc()).limit(SHOWN)
    return [
        (datetime.fromtimestamp(row.at, UTC), AuditEntry(space, row.actor, row.change))
        for row in await sql.fetch(newest)
    ]
