"""Maps Discord's channels, threads and DMs to places."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace

import discord
from cachetools import LRUCache

from adapters.discord.access import access_from, is_full_member, rules_of
from adapters.discord.api import LOOKUP_FAILURES, LOOKUP_SECONDS, describe
from memory.records import Access, Person, Place

log = logging.getLogger(__name__)

PLATFORM = "discord"
NO_SERVER = "@me"  # The space of group DMs, as in Discord's own links.


def bare_place(server_id: int, channel_id: int) -> Place:
    """Return a place of unknown access, for a channel or thread of which only the id is known."""
    return Place(PLATFORM, str(server_id), str(channel_id), Access.UNKNOWN)


def places_of_thread(server_id: int, parent_id: int, thread_id: int, *, private: bool) -> list[Place]:
    """Return every place that a thread's messages may be stored under."""
    bare = bare_place(server_id, thread_id)
    if private:
        return [replace(bare, parent=str(parent_id))]
    return [replace(bare_place(server_id, parent_id), thread=str(thread_id)), bare]


class Places:
    def __init__(
        self, client: discord.Client, base_role: Callable[[str, str], Awaitable[str | None]]
    ) -> None:
        self._client = client
        self._base_role = base_role
        self._missing_roles: set[str] = set()
        # Archived threads are not preloaded. A thread's parent and privacy never change.
        self._threads: LRUCache[int, discord.Thread] = LRUCache(maxsize=1000)
        # A deletion names Discord's channel, and a DM's place is named after its person.
        self._dms: LRUCache[int, Place] = LRUCache(maxsize=1000)

    async def of_channel(self, channel: discord.abc.GuildChannel) -> Place:
        access = await self._access(channel)
        return Place(PLATFORM, str(channel.guild.id), str(channel.id), access, name=channel.name)

    async def of_message(self, message: discord.Message, author: Person) -> Place:
        channel = message.channel
        if isinstance(channel, discord.PartialMessageable):
            # `message.guild` is also None for a server that has not loaded yet.
            return await self.in_server(channel.guild_id or 0, channel.id)
        if message.guild is None:
            # A bot cannot join a group DM, so it gets no messages from one.
            place = self._dms[channel.id] = Place.direct(author)
            return place
        return await self.in_server(message.guild.id, channel.id)

    async def of_interaction(self, interaction: discord.Interaction, user: Person) -> Place:
        channel = interaction.channel
        if interaction.guild_id is not None:
            if isinstance(channel, discord.Thread):
                self._threads[channel.id] = channel
            return await self.in_server(interaction.guild_id, interaction.channel_id or 0)
        # Commands can also come from a group DM, or from a DM between two people.
        if isinstance(channel, discord.GroupChannel) or interaction.context.private_channel:
            return Place(PLATFORM, NO_SERVER, str(interaction.channel_id), Access.RESTRICTED)
        if isinstance(channel, discord.DMChannel) or interaction.context.dm_channel:
            return Place.direct(user)
        return Place(PLATFORM, NO_SERVER, str(interaction.channel_id), Access.UNKNOWN)

    def already_known(self, channel_id: int) -> list[Place]:
        """Return the places that a channel's messages may be stored under, from the cache alone."""
        channel = self._client.get_channel(channel_id) or self._threads.get(channel_id)
        if isinstance(channel, discord.Thread):
            return places_of_thread(
                channel.guild.id, channel.parent_id, channel.id, private=channel.is_private()
            )
        if isinstance(channel, discord.abc.GuildChannel):
            return [bare_place(channel.guild.id, channel.id)]
        return [self._dms[channel_id]] if channel_id in self._dms else []

    async def access_now(self, place: Place) -> Access:
        """Return a place's access from the cache, which the gateway keeps current."""
        if place.is_direct or place.space == NO_SERVER:
            return place.access
        server = self._client.get_guild(int(place.space))
        channel = server.get_channel(int(place.parent or place.channel)) if server else None
        if channel is None:
            return Access.UNKNOWN
        access = await self._access(channel)
        # A private thread is never open, and outsiders who can read its parent can be invited to it.
        return Access.RESTRICTED if place.parent and access is Access.OPEN else access

    async def base_role(self, space: str) -> str | None:
        return await self._base_role(PLATFORM, space)

    async def has_full_member(self, place: Place, user: discord.User | discord.Member) -> bool:
        """Return whether someone who has just acted in a place is a full member of its server."""
        if place.is_direct or place.access is Access.UNKNOWN:
            return False
        try:
            return is_full_member(user, await self.base_role(place.space))
        except Exception as error:
            log.warning(
                "Could not read the base role of Discord server %s (%s).", place.space, describe(error)
            )
            return False

    async def _access(self, channel: discord.abc.GuildChannel) -> Access:
        server = channel.guild
        try:
            role = await self.base_role(str(server.id))
        except Exception as error:
            log.warning("Could not read the base role of Discord server %s (%s).", server.id, describe(error))
            return Access.UNKNOWN
        if server.unavailable:  # During an outage the cached permissions may be out of date.
            return Access.UNKNOWN
        if role and server.get_role(int(role)) is None and role not in self._missing_roles:
            self._missing_roles.add(role)
            log.warning(
                "The base role of Discord server %s is gone, so all its channels count as external. "
                "An admin there can name another with /confidant role.",
                server.id,
            )
        return access_from(rules_of(channel), int(role) if role else None)

    async def in_server(self, server_id: int, channel_id: int) -> Place:
        space = str(server_id)
        channel = await self._find(channel_id)
        if isinstance(channel, discord.abc.GuildChannel):
            return await self.of_channel(channel)
        if not isinstance(channel, discord.Thread):
            return bare_place(server_id, channel_id)
        own, parent = str(channel.id), str(channel.parent_id)
        if channel.is_private():
            place = Place(PLATFORM, space, own, Access.UNKNOWN, parent=parent, name=channel.name)
        else:
            name = channel.parent.name if channel.parent else ""
            place = Place(PLATFORM, space, parent, Access.UNKNOWN, thread=own, name=name)
        return replace(place, access=await self.access_now(place))

    async def _find(self, channel_id: int) -> object:
        if known := self._client.get_channel(channel_id) or self._threads.get(channel_id):
            return known
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                channel = await self._client.fetch_channel(channel_id)
        except LOOKUP_FAILURES as error:
            log.warning("Could not look up Discord channel %s (%s).", channel_id, describe(error))
            return None
        if isinstance(channel, discord.Thread):
            self._threads[channel_id] = channel
        return channel
