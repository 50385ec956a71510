"""Knows which servers the bot has joined or left, and which of them are its host's."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import discord

from adapters.discord import PLATFORM
from adapters.discord.api import FAILURES, LOOKUP_SECONDS, describe
from adapters.discord.places import NO_SERVER
from bot.features.sync.changes import Changes
from memory.records import Person

log = logging.getLogger(__name__)

OWNERS_SECONDS = 60


def shard_of(client: discord.Client, server_id: int) -> int:
    return (server_id >> 22) % (client.shard_count or 1)


def locale_of(server: discord.Guild | None) -> str | None:
    """Return a server's locale. Only a community's admins can set one, so elsewhere the default says nothing."""
    if server is None:
        return None
    is_default = server.preferred_locale is discord.Locale.american_english
    return None if is_default and "COMMUNITY" not in server.features else server.preferred_locale.value


def channel_to_greet(server: discord.Guild) -> discord.TextChannel | None:
    """Return the system channel if the bot can post there, or else the first channel where it can."""
    channels = filter(None, [server.system_channel, *server.text_channels])
    return next((channel for channel in channels if channel.permissions_for(server.me).send_messages), None)


class Servers:
    def __init__(self, client: discord.Client, changes: Changes) -> None:
        self._client = client
        self._changes = changes
        self._in_order = asyncio.Lock()

    async def report(self, server_id: int) -> None:
        """Report the server's current state, so that a late report cannot undo a newer one."""
        async with self._in_order:
            # A server in an outage is still listed, as unavailable.
            if self._client.get_guild(server_id) is None:
                await self._changes.space_left(PLATFORM, str(server_id))
            else:
                await self._changes.space_joined(PLATFORM, str(server_id))

    async def reconcile(self, is_in_view: Callable[[int], bool]) -> None:
        """Report every known server, since a new session is not told of missed removals."""
        for space in await self._changes.known_spaces(PLATFORM):
            # The spaces of DMs and group DMs are not servers.
            if space.isdecimal() and is_in_view(int(space)):
                await self.report(int(space))


@dataclass(frozen=True)
class Owners:
    """Who runs an application."""

    ids: frozenset[int] = frozenset()
    public: bool = True  # Anyone may add its bot to a server.

    @classmethod
    def of(cls, application: discord.AppInfo) -> Self:
        team = application.team.members if application.team else []
        # The list also has people who were only invited.
        accepted = discord.TeamMembershipState.accepted
        joined = (member.id for member in team if member.membership_state is accepted)
        return cls(frozenset([application.owner.id, *joined]), application.bot_public)

    def vouch_for(self, server: discord.Guild) -> bool:
        return not self.public or server.owner_id in self.ids


class DiscordHosting:
    """Implements `Hosting`, from who owns the application and each server."""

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
                self._fresh_until = time.monotonic() + OWNERS_SECONDS
                self._owners = Owners(self._owners.ids, public=True)
                try:
                    async with asyncio.timeout(LOOKUP_SECONDS):
                        self._owners = Owners.of(await self._client.application_info())
                except FAILURES as error:
                    log.warning("Could not look up who owns the Discord application (%s).", describe(error))
                    self._fresh_until = 0.0
            return self._owners
