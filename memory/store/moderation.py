"""What moderators look up: a space's set-up."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import select

from memory.records import Access, Mode, SpaceKey
from memory.store.database import Sql
from memory.store.memories import columns, count_by_kind
from memory.store.schema import channels, spaces


class ChannelSetUp(NamedTuple):
    name: str
    access: Access
    mode: Mode
    persona: str | None


class SetUp(NamedTuple):
    persona: str | None
    base_role: str | None
    channels: list[ChannelSetUp]
    kept: Counter[str]  # By kind, in its channels.


async def set_up_of(sql: Sql, space: SpaceKey) -> SetUp:
    """Return what a space's admins have chosen, and how much its channels keep."""
    chosen = next(iter(await sql.fetch(select(spaces).where(spaces.c.key == space))), None)
    rows = await sql.fetch(
        select(channels)
        .where(channels.c.space == space, channels.c.parent.is_(None))
        .order_by(channels.c.name)
    )
    there = columns.channel.in_(select(channels.c.key).where(channels.c.space == space))
    return SetUp(
        chosen.persona if chosen else None,
        chosen.base_role if chosen else None,
        [
            ChannelSetUp(
                r.name or r.key.rpartition("/")[2], Access(r.access), Mode(r.mode or Mode.CONTEXT), r.persona
            )
            for r in rows
        ],
        await count_by_kind(sql, there),
    )
