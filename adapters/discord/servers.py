"""Tells the core which servers the bot has joined or left."""

import asyncio
from collections.abc import Callable

import discord

from adapters.discord.places import PLATFORM
from bot.features.sync.changes import Changes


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
