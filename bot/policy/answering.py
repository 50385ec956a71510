"""Keeps track of the messages that are being answered, and says sorry for those that a crash cut short."""

import logging
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.events import Message, Platform
from bot.policy.languages import Languages
from bot.text.translation import N_, speaking, tr
from memory.errors import describe
from memory.store import unanswered
from memory.store.database import Database
from memory.store.faults import storage_fault
from memory.store.unanswered import Key, Unanswered

log = logging.getLogger(__name__)

SORRY = N_("Sorry, I was interrupted before I could answer you. Please ask again.")
RENEW_SECONDS = unanswered.LEASE_SECONDS / 3


@dataclass(frozen=True)
class Answering:
    database: Database
    platforms: Mapping[str, Platform]
    languages: Languages
    _in_flight: set[Key] = field(default_factory=set)

    @asynccontextmanager
    async def of(self, message: Message) -> AsyncIterator[None]:
        """Record that a message awaits its answer, until it has one or an error in its place."""
        waiting = Unanswered(message.person, message.place, message.id)
        self._in_flight.add(waiting.key)
        try:
            await unanswered.add(self.database, waiting)
            yield
        except Exception:
            await self.end(message)
            raise
        else:
            await self.end(message)
        finally:
            self._in_flight.discard(waiting.key)

    async def end(self, message: Message) -> None:
        """Record that a message needs no apology. A failure here must not turn its answer into an error."""
        try:
            await unanswered.remove(self.database, (message.place.channel_key, message.id))
        except Exception as error:
            log.warning("An answer could not be recorded: %s", storage_fault(error) or describe(error))

    async def apologise(self, platform_name: str) -> None:
        """Say sorry for a platform's messages that no process is answering, once to a person in a conversation."""
        abandoned = await unanswered.abandoned(self.database)
        last = {}
        for entry in abandoned:
            is_ours_to_tell = entry.place.platform == platform_name and entry.key not in self._in_flight
            # Removed first, so that neither another replica nor another crash repeats the apology.
            if is_ours_to_tell and await unanswered.remove(self.database, entry.key):
                last[entry.person, entry.place] = entry
        for entry in last.values():
            with speaking(await self.languages.of_person(entry.person)):
                await self.platforms[platform_name].reply(
                    entry.person, entry.place, entry.message_id, tr(SORRY)
                )

    async def watch(self, connected: Collection[str]) -> None:
        """Renew this process's leases, and say sorry for a replica that has died."""
        if self._in_flight:
            await unanswered.renew(self.database, list(self._in_flight))
        for name in list(connected):
            await self.apologise(name)
