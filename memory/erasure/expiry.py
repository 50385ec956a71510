"""Removes what has outlived its time: context messages, old memories, and spaces that the bot has left."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import update

from memory.erasure import removal
from memory.records import (
    ChannelKey,
    Fact,
    Note,
    Place,
    Role,
    Summary,
    Turn,
)
from memory.store import (
    claims,
    offers,
    receipts,
    schema,
    spaces,
    turns,
    usage,
)
from memory.store.database import Database, in_batches
from memory.store.jobs import SCRUB_DAILY
from memory.store.memories import columns, ids_where

DAY = 86400
GRACE_AFTER_REMOVAL = 7 * DAY
EXPIRED_AT_ONCE = 2000


class Expiry:
    """Keeps messages and summaries for `message_days`, and facts and notes for `fact_days`. None is for ever."""

    def __init__(self, database: Database, *, message_days: float | None, fact_days: float | None) -> None:
        self._database = database
        self._lifetimes = {(Turn.kind, Summary.kind): message_days, (Fact.kind, Note.kind): fact_days}

    async def trim_context(self, channels: list[str]) -> None:
        """Remove all but the newest context messages of these channels."""
        async with self._database.write() as transaction:
            for channel in channels:
                await removal.drop_context(
                    transaction, await turns.surplus_context(transaction, ChannelKey(channel))
                )

    async def clear_context(self, place: Place) -> None:
        async with self._database.write() as transaction:
            here = (columns.channel == place.channel_key, columns.role == Role.CONTEXT)
            await removal.drop_context(transaction, await ids_where(transaction, *here))

    async def tidy(self) -> None:
        """Remove expired records and memories, and the spaces that the bot left a week ago."""
        now = time.time()
        stale = await turns.stale_context(self._database, datetime.now(UTC))
        async with self._database.write() as transaction:
            await removal.drop_context(transaction, stale)
            await claims.expire(transaction)
            await usage.expire(transaction, datetime.now(UTC).date())
            await offers.expire(transaction)
            for space in await spaces.left_before(transaction, now - GRACE_AFTER_REMOVAL):
                said = set(await ids_where(transaction, columns.space == space))
                await removal.retract(transaction, said, SCRUB_DAILY)
                await spaces.remove(transaction, space)
        for kinds, days in self._lifetimes.items():
            if days:
                await self._remove_older(kinds, now - days * DAY)

    async def _remove_older(self, kinds: Sequence[str], than: float) -> None:
        expired = await ids_where(self._database, columns.kind.in_(kinds), columns.at < than)
        for batch in in_batches(expired, EXPIRED_AT_ONCE):
            async with self._database.write() as transaction:
                await receipts.remove(transaction, batch)
                await transaction.execute(
                    update(schema.memories).where(columns.turn_id.in_(batch)).values(quote=None)
                )
                await removal.remove(transaction, set(batch), SCRUB_DAILY)
