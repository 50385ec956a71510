"""Servers and workspaces."""

import time

from sqlalchemy import delete, func, select, update

from memory.records import split_key
from memory.store.database import Reader, Transaction
from memory.store.schema import channels, spaces


async def note_left(transaction: Transaction, key: str) -> None:
    """Being told twice does not put the date off."""
    new = transaction.upsert(spaces).values(key=key, left_at=time.time())
    earliest = {"left_at": func.coalesce(spaces.c.left_at, new.excluded.left_at)}
    await transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=earliest))


async def note_joined(transaction: Transaction, key: str) -> None:
    await transaction.execute(update(spaces).where(spaces.c.key == key).values(left_at=None))


async def left_before(sql: Reader, when: float) -> list[str]:
    return [row.key for row in await sql.fetch(select(spaces.c.key).where(spaces.c.left_at < when))]


async def known(sql: Reader, platform: str) -> set[str]:
    """The ids of the spaces in which a channel has been seen."""
    keys = (split_key(row.space) for row in await sql.fetch(select(channels.c.space).distinct()))
    return {space for of_platform, space in keys if of_platform == platform}


async def remove(transaction: Transaction, key: str) -> None:
    await transaction.execute(delete(channels).where(channels.c.space == key))
    await transaction.execute(delete(spaces).where(spaces.c.key == key))
