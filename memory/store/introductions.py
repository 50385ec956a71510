"""Where the bot has introduced itself. An empty channel stands for the whole space."""

from sqlalchemy import delete

from memory.records import SpaceKey
from memory.store.database import Database
from memory.store.schema import introductions


async def add(database: Database, space: SpaceKey, channel: str) -> bool:
    """Record an introduction, and return whether it is the first there."""
    async with database.write() as transaction:
        new = transaction.upsert(introductions).values(space=space, channel=channel)
        return bool(await transaction.execute(new.on_conflict_do_nothing()))


async def remove(database: Database, space: SpaceKey, channel: str) -> None:
    there = (introductions.c.space == space, introductions.c.channel == channel)
    async with database.write() as transaction:
        await transaction.execute(delete(introductions).where(*there))
