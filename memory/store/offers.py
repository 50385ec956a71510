"""What the buttons of a reply would do. Kept in SQL so that they work after a restart."""

import secrets
import time
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, insert, select

from memory.records import PersonKey
from memory.store import jobs, memories
from memory.store.database import Database, Sql, Transaction
from memory.store.schema import offers

IS_UNDO = offers.c.old_text.is_not(None)


class OldText(NamedTuple):
    """What an undo would bring back, or what a question waits to store."""

    text: str
    rests_on: Collection[int] = ()  # It is withdrawn when any of these memories is erased.
    source: str | None = None  # And when the message with this platform id is deleted.


async def add(
    database: Database, owner: PersonKey, choices: list[Any], seconds: float, *, holds_text: bool
) -> str:
    """Store an offer and return its token. A person has at most one that holds text, besides undos."""
    async with database.write() as transaction:
        if holds_text:
            await _remove(transaction, offers.c.owner == owner, offers.c.holds_text, ~IS_UNDO)
        return await _add(transaction, seconds, owner=owner, choices=choices, holds_text=holds_text)


async def add_undo(
    database: Database, owner: PersonKey, choices: list[Any], seconds: float, old: OldText
) -> str | None:
    """Store an offer that holds an old text. Return its token, or None if what that rests on has gone."""
    undo = {"old_text": old.text, "rests_on": list(old.rests_on), "source": old.source}
    async with database.write() as transaction:
        if len(await memories.reaches(transaction, old.rests_on)) < len(old.rests_on):
            return None
        return await _add(transaction, seconds, owner=owner, choices=choices, holds_text=True, **undo)


async def _add(transaction: Transaction, seconds: float, **values: Any) -> str:
    token = secrets.token_hex(12)
    await transaction.execute(insert(offers), {"token": token, "expires_at": time.time() + seconds, **values})
    return token


async def texts_of_undos(sql: Sql, owner: PersonKey) -> list[str]:
    rows = await sql.fetch(select(offers.c.old_text).where(offers.c.owner == owner, IS_UNDO))
    return [row.old_text for row in rows]


async def withdraw_undos(transaction: Transaction, erased: Collection[int]) -> None:
    """Remove the undos that rest on any of these memories."""
    for row in await transaction.fetch(select(offers.c.token, offers.c.rests_on).where(IS_UNDO)):
        if not set(row.rests_on).isdisjoint(erased):
            await _remove(transaction, offers.c.token == row.token)


async def find(sql: Sql, token: str) -> tuple[PersonKey, list[Any]] | None:
    """Return an offer's owner and choices, unless it has expired or was used up."""
    rows = await sql.fetch(select(offers).where(offers.c.token == token, offers.c.expires_at > time.time()))
    return (rows[0].owner, rows[0].choices) if rows else None


async def use_up(database: Database, token: str) -> bool:
    """Remove an offer, and return whether it was still there."""
    async with database.write() as transaction:
        return await _remove(transaction, offers.c.token == token)


async def _remove(transaction: Transaction, *where: ColumnElement[bool]) -> bool:
    removed = await transaction.fetch(delete(offers).where(*where).returning(offers.c.holds_text))
    if any(row.holds_text for row in removed):
        await jobs.enqueue(transaction, jobs.SCRUB, delay=jobs.SCRUB_DAILY)
    return bool(removed)
