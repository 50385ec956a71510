"""Servers and workspaces."""

import time

from sqlalchemy import bindparam, delete, func, select, update

from memory.records import split_key
from memory.store.database import Sql, Transaction, hot
from memory.store.schema import audit, channels, spaces, usage

_BASE_ROLE = hot(select(spaces.c.base_role).where(spaces.c.key == bindparam("key")))


async def choose(transaction: Transaction, key: str, **choices: object) -> None:
    new = transaction.upsert(spaces).values(key=key, **choices)
    await transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=choices))


async def base_role(sql: Sql, key: str) -> str | None:
    return next((row.base_role for row in await sql.fetch(_BASE_ROLE, {"key": key})), None)


async def note_left(transaction: Transaction, key: str) -> None:
    """Being told twice does not put the date off."""
    new = transaction.upsert(spaces).values(key=key, left_at=time.time())
    earliest = {"left_at": func.coalesce(spaces.c.left_at, new.excluded.left_at)}
    await transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=earliest))


async def note_joined(transaction: Transaction, key: str) -> None:
    await transaction.execute(update(spaces).where(spaces.c.key == key).values(left_at=None))


async def left_before(sql: Sql, when: float) -> list[str]:
    return [row.key for row in await sql.fetch(select(spaces.c.key).where(spaces.c.left_at < when))]


async def known(sql: Sql, platform: str) -> set[str]:
    """The ids of the spaces in which a channel has been seen."""
    keys = (split_key(row.space) for row in await sql.fetch(select(channels.c.space).distinct()))
    return {space for of_platform, space in keys if of_platform == platform}


async def remove(transaction: Transaction, key: str) -> None:
    for table in (channels, usage, audit):
        await transaction.execute(delete(table).where(table.c.space == key))
    await transaction.execute(delete(spaces).where(spaces.c.key == key))
