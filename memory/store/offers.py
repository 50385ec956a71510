"""What the buttons of a reply would do. Kept in SQL so that they work after a restart."""

import secrets
import time
from typing import Any

from sqlalchemy import delete, insert, select

from memory.store.database import Reader, Transaction
from memory.store.schema import offers


async def add(
    transaction: Transaction, owner: str, choices: list[Any], seconds: float, *, holds_text: bool
) -> str:
    token = secrets.token_hex(12)
    values = {"token": token, "owner": owner, "choices": choices, "expires_at": time.time() + seconds}
    await transaction.execute(insert(offers), {**values, "holds_text": holds_text})
    return token


async def find(sql: Reader, token: str) -> tuple[str, list[Any]] | None:
    """An offer's owner and choices, unless it has expired or was used up."""
    rows = await sql.fetch(select(offers).where(offers.c.token == token, offers.c.expires_at > time.time()))
    return (rows[0].owner, rows[0].choices) if rows else None


async def use_up(transaction: Transaction, token: str) -> bool:
    return await transaction.execute(delete(offers).where(offers.c.token == token)) == 1


async def withdraw_text(transaction: Transaction, owner: str) -> None:
    await transaction.execute(delete(offers).where(offers.c.owner == owner, offers.c.holds_text))


async def expire(transaction: Transaction) -> None:
    await transaction.execute(delete(offers).where(offers.c.expires_at <= time.time()))
