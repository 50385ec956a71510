"""Keeps stored times from outlasting their window when the clock goes back, or a message is dated ahead."""

import time

from sqlalchemy import update

from memory.records import Role
from memory.store.database import Database
from memory.store.schema import jobs, memories, offers

SKEW_SECONDS = 60  # A platform's clock may be this far ahead of ours.


def is_ahead(seconds: float) -> bool:
    """Return whether a time lies in the future by more than clocks differ."""
    return seconds > time.time() + SKEW_SECONDS


async def move_deadlines_back(database: Database, seconds: float) -> None:
    """Move jobs' due times and leases, and buttons' expiry, back as far as the clock went."""
    async with database.write() as transaction:
        for column in (jobs.c.due_at, jobs.c.leased_until, offers.c.expires_at):
            ahead = update(column.table).where(column > time.time())
            await transaction.execute(ahead.values({column: column - seconds}))


async def redate_future_context(database: Database) -> None:
    """Date context messages from the future as now, so that they are kept for a day like the rest."""
    now = time.time()
    async with database.write() as transaction:
        ahead = update(memories).where(memories.c.role == Role.CONTEXT, memories.c.at > now + SKEW_SECONDS)
        await transaction.execute(ahead.values(at=now))
