"""Implements `Hosting` for Discord, from who owns the application and each server."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import Self

import discord

from adapters.discord.api import LOOKUP_FAILURES, LOOKUP_SECONDS, describe
from adapters.discord.places import NO_SERVER
from memory.records import Person

log = logging.getLogger(__name__)

KEPT_SECONDS = 60


@dataclass(frozen=True)
class Owners:
    """Who runs an application."""

    ids: frozenset[int] = frozenset()
    public: bool = True  # Anyone may add its bot to a server.

    @classmethod
    def of(cls, application: discord.AppInfo) -> Self:
        team = application.team.members if application.team else []
        # The list also has people who were only invited.
        joined = (one.id for one in team if one.membership_state is discord.TeamMembershipState.accepted)
        return cls(frozenset([application.owner.id, *joined]), application.bot_public)

    def vouch_for(self, server: discord.Guild) -> bool:
        return not self.public or server.owner_id in self.ids


class DiscordHosting:
    space_of_group_dms = NO_SERVER

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._owners = Owners()
        self._fresh_until = 0.0
        self._reading = asyncio.Lock()

    async def own_spaces(self) -> set[str]:
        owners = await self._current()
        return {str(server.id) for server in self._client.guilds if owners.vouch_for(server)}

    async def is_host(self, person: Person) -> bool:
        return int(person.id) in (await self._current()).ids

    def server_added(self) -> None:
        """Read the application again: no event tells that it has been made public."""
        self._fresh_until = 0.0

    async def _current(self) -> Owners:
        async with self._reading:
            if time.monotonic() >= self._fresh_until:
                # Set first, so that a server that is added during the call is judged by a later one.
                self._fresh_until = time.monotonic() + KEPT_SECONDS
                self._owners = Owners(self._owners.ids, public=True)
                try:
                    async with asyncio.timeout(LOOKUP_SECONDS):
                        self._owners = Owners.of(await self._client.application_info())
                except LOOKUP_FAILURES as error:
                    log.warning("Could not look up who owns the Discord application (%s).", describe(error))
                    self._fresh_until = 0.0
            return self._owners
