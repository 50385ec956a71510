"""What admins changed. An entry holds ids and settings, and no text that anyone wrote."""

import time

from sqlalchemy import insert, select

from memory.store.database import Rows, Sql, Transaction
from memory.store.schema import audit

SHOWN = 200


async def add(transaction: Transaction, space: str, actor: str, change: str) -> None:
    await transaction.execute(
        insert(audit), {"space": space, "at": time.time(), "actor": actor, "change": change}
    )


async def latest(sql: Sql, space: str) -> Rows:
    return await sql.fetch(
        select(audit).where(audit.c.space == space).order_by(audit.c.id.desc()).limit(SHOWN)
    )
