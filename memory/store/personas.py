"""Reads the persona that admins gave to one space or channel."""

from sqlalchemy import select

from memory.records import Place
from memory.store.database import Sql
from memory.store.schema import channels, spaces


async def own(sql: Sql, place: Place, *, of_channel: bool) -> str | None:
    """Return the persona of a place's channel or space, and not one that it inherits."""
    table, key = (channels, place.channel_key) if of_channel else (spaces, place.space_key)
    rows = await sql.fetch(select(table.c.persona).where(table.c.key == key))
    return rows[0].persona if rows else None
