"""Servers and workspaces."""

import time

from sqlalchemy import bindparam, func, select, true, update

from memory.records import SpaceKey, split_key
from memory.store import audit
from memory.store.audit import AuditEntry
from memory.store.database import Database, Sql, hot
from memory.store.schema import channels, spaces

_BASE_ROLE = hot(select(spaces.c.base_role).where(spaces.c.key == bindparam("key")))


async def configure(database: Database, entry: AuditEntry, **choices: object) -> None:
    """Store an admin's choices for the entry's space, with that audit entry."""
    async with database.write() as transaction:
        await transaction.put(spaces, key=entry.space, **choices)
        await audit.add(transaction, entry)


async def base_role(sql: Sql, key: SpaceKey) -> str | None:
    return next((row.base_role for row in await sql.fetch(_BASE_ROLE, {"key": key})), None)


async def language(sql: Sql, key: SpaceKey) -> str | None:
    rows = await sql.fetch(select(spaces.c.language).where(spaces.c.key == key))
    return rows[0].language if rows else None


async def record_left(database: Database, key: SpaceKey) -> None:
    """Note that the bot was removed. Being told twice does not put the date off."""
    async with database.write() as transaction:
        new = transaction.upsert(spaces).values(key=key, left_at=time.time())
        earliest = {"left_at": func.coalesce(spaces.c.left_at, new.excluded.left_at)}
        await transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=earliest))


async def record_joined(database: Database, key: SpaceKey) -> None:
    async with database.write() as transaction:
        await transaction.execute(update(spaces).where(spaces.c.key == key).values(left_at=None))


async def record_served(database: Database, key: SpaceKey) -> None:
    async with database.write() as transaction:
        await transaction.put(spaces, key=key, served=True)


async def is_served(sql: Sql, key: SpaceKey) -> bool:
    return bool(await sql.fetch(select(spaces.c.key).where(spaces.c.key == key, spaces.c.served == true())))


async def served(sql: Sql, platform: str) -> set[str]:
    """Return the ids of the spaces that are served, and that the bot is still in."""
    rows = await sql.fetch(select(spaces.c.key).where(spaces.c.served == true(), spaces.c.left_at.is_(None)))
    return {space for of_platform, space in (split_key(row.key) for row in rows) if of_platform == platform}


async def left_before(sql: Sql, when: float) -> list[SpaceKey]:
    return [row.key for row in await sql.fetch(select(spaces.c.key).where(spaces.c.left_at < when))]


async def known(sql: Sql, platform: str) -> set[str]:
    """Return the ids of the spaces in which a channel has been seen."""
    keys = (split_key(row.space) for row in await sql.fetch(select(channels.c.space).distinct()))
    return {space for of_platform, space in keys if of_platform == platform}
