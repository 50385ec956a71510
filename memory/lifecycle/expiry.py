"""Removes what has outlived its time: context messages, old memories, and spaces that the bot has left."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from memory.lifecycle import removal, tables
from memory.lifecycle.echoes import EchoFinder
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.selections import LeftSpace
from memory.records import KINDS, ChannelKey, Place, Role
from memory.store import erasures, spaces, turns
from memory.store.database import Database, in_batches
from memory.store.memories import columns, ids_where

DAY = 86400
GRACE_AFTER_REMOVAL = 7 * DAY
EXPIRED_AT_ONCE = 500


@dataclass(frozen=True)
class Expiry:
    """Keeps each kind of memory for `message_days` or `fact_days`, as its policy says. None is for ever."""

    database: Database
    erasure: Erasure
    echoes: EchoFinder
    message_days: float | None
    fact_days: float | None

    async def trim_context(self, channels: list[str]) -> None:
        """Remove all but the newest context messages of these channels."""
        for channel in channels:
            await self._let_lapse(await turns.surplus_context(self.database, ChannelKey(channel)))

    async def clear_context(self, place: Place) -> None:
        here = (columns.channel == place.channel_key, columns.role == Role.CONTEXT)
        await self._let_lapse(await ids_where(self.database, *here))

    async def tidy(self) -> None:
        """Remove expired records and memories, and the spaces that the bot left a week ago."""
        now = time.time()
        async with self.database.write() as transaction:
            await tables.erase_expired(transaction)
        for space in await spaces.left_before(self.database, now - GRACE_AFTER_REMOVAL):
            await self.erasure.erase(LeftSpace(space))
        await self._let_lapse(await turns.stale_context(self.database, datetime.now(UTC)))
        for limit, days in (("messages", self.message_days), ("facts", self.fact_days)):
            if days:
                kinds = [kind for kind, record in KINDS.items() if record.policy.expires_with == limit]
                too_old = (columns.kind.in_(kinds), columns.at < now - days * DAY)
                await self._let_lapse(await ids_where(self.database, *too_old))

    async def _let_lapse(self, ids: Collection[int]) -> None:
        """Remove memories, and leave the replies that drew on them. Those that repeat one are linked to it."""
        # Newest first, so that a reply which lapses too is never compared.
        for batch in in_batches(sorted(ids, reverse=True), EXPIRED_AT_ONCE):
            links = await self.echoes.links_from(batch)
            async with self.database.write() as transaction:
                # An erasure that is under way still needs their words.
                lapsing = set(batch) - await erasures.awaiting(transaction, batch)
                await removal.let_lapse(transaction, lapsing, links)
