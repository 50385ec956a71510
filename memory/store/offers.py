"""What the buttons of a reply would do. Kept in SQL so that they work after a restart."""

import secrets
import time
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select

from memory.records import PersonKey
from memory.store import jobs
from memory.store.database import Database, Sql, Transaction
from memory.store.schema import offers


async def add(
    database: Database, owner: PersonKey, choices: list[Any], seconds: float, *, holds_text: bool
) -> str:
    """Store an offer and return its token. A person has at most one that holds text."""
    token = secrets.token_hex(12)
    values = {"token": token, "owner": owner, "choices": choices, "expires_at": time.time() + seconds}
    async with database.write() as transaction:
        if holds_text:
            await withdraw_text(transaction, owner)
        await transaction.execute(insert(offers), {**values, "holds_text": holds_text})
    return token


async def find(sql: Sql, token: str) -> tuple[PersonKey, list[Any]] | None:
    """Return an offer's owner and choices, unless it has expired or was used up."""
    rows = await sql.fetch(select(offers).where(offers.c.token == token, offers.c.expires_at > time.time()))
    return (rows[0].owner, rows[0].choices) if rows else None


async def use_up(database: Database, token: str) -> bool:
    """Remove an offer, and return whether it was still there."""
    async with database.write() as transaction:
        return await _remove(transaction, offers.c.token == token)


async def withdraw_text(transaction: Transaction, owner: PersonKey) -> bool:
    return await _remove(transaction, offers.c.owner == owner, offers.c.holds_text)


async def expire(transaction: Transaction) -> None:
    await _remove(transaction, offers.c.expires_at <= time.time())


async def _remove(transaction: Transaction, *where: ColumnElement[bool]) -> bool:
    removed = await transaction.fetch(delete(offers).where(*where).returning(offers.c.holds_text))
    if any(row.holds_text for row in removed):
        await jobs.enqueue(transaction, jobs.SCRUB, delay=jobs.SCRUB_DAILY)
    return bool(removed)
