"""Passes gateway events to the core."""

import asyncio
import logging
from collections.abc import Collection
from typing import Any

import discord

from adapters.common.declaration import OnConnected
from adapters.common.ordering import ChannelLocks
from adapters.discord import PLATFORM, interactions
from adapters.discord.api import describe
from adapters.discord.events import edit_from, is_human, is_withheld, message_from, person_of
from adapters.discord.gateway import GatewayClient
from adapters.discord.outlet import ChannelOutlet
from adapters.discord.places import Places, bare_place, places_of_thread, rules_of
from adapters.discord.platform import DiscordPlatform
from adapters.discord.servers import channel_to_greet
from bot.core import Core
from bot.settings import Settings
from memory.records import Place

log = logging.getLogger(__name__)


class ConfidantClient(GatewayClient):
    _bot_id: int
    _platform: DiscordPlatform

    def __init__(self, core: Core, settings: Settings, on_connected: OnConnected, **options: Any) -> None:
        super().__init__(core, settings, on_connected, **options)
        self._api_url = settings.discord_api_url
        self._places = Places(self, core.base_role)
        self._locks = ChannelLocks()

    async def setup_hook(self) -> None:
        if self.user is None:
            raise RuntimeError("The client is set up only after it has logged in.")
        self._bot_id = self.user.id
        self._platform = DiscordPlatform(self, self._places, self._bot_id, self._own_shards)
        self._core.attach(PLATFORM, self._platform, self._platform.send_direct)
        await super().setup_hook()

    async def on_guild_join(self, server: discord.Guild) -> None:
        self._pending.add()
        await self._servers.report(server.id)

    on_guild_available = on_guild_remove = on_guild_join

    async def on_server_added(self, server: discord.Guild) -> None:
        self._pending.add()
        self._platform.hosting.server_added()
        await self._core.review_spaces(PLATFORM, [str(server.id)])
        if channel := channel_to_greet(server):
            await self._core.joined(await self._places.of_channel(channel), whole_space=True)

    async def on_message(self, message: discord.Message) -> None:
        if not is_human(message):
            return
        self._pending.add()
        async with self._locks[message.channel.id]:  # To keep the order, nothing else waits before the core.
            place = await self._places.of_message(message, person_of(message.author))
            full_member = await self._places.has_full_member(place, message.author)
        if self._is_readable(message, place):
            self._platform.note_parent(message, place)
            outlet = ChannelOutlet(message, can_whisper=place.is_direct)
            incoming = message_from(message, place, self._bot_id, self._api_url, full_member=full_member)
            await self._pending.converse(self._core, incoming, outlet)

    async def on_raw_message_edit(self, update: discord.RawMessageUpdateEvent) -> None:
        message = update.message
        # Link previews and pins also update a message that was never edited.
        if not (message.edited_at and is_human(message)):
            return
        self._pending.add()
        async with self._locks[message.channel.id]:
            place = await self._places.of_message(message, person_of(message.author))
            served = await self._is_served(update.guild_id)
        if served and self._is_readable(message, place):
            await self._core.changes.message_edited(edit_from(message, place, self._bot_id))

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        await self._messages_deleted(deletion.guild_id, deletion.channel_id, [deletion.message_id])

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        await self._messages_deleted(deletion.guild_id, deletion.channel_id, deletion.message_ids)

    async def on_raw_channel_delete(self, server_id: int, channel_id: int) -> None:
        await self._channel_deleted(channel_id, [bare_place(server_id, channel_id)])

    async def on_raw_thread_delete(self, deletion: discord.RawThreadDeleteEvent) -> None:
        private = deletion.thread_type is discord.ChannelType.private_thread
        places = places_of_thread(deletion.guild_id, deletion.parent_id, deletion.thread_id, private=private)
        await self._channel_deleted(deletion.thread_id, places)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._pending.add()
        try:
            await interactions.answer(interaction, self._core, self._places, self._api_url)
        except asyncio.CancelledError:
            if apology := self._pending.apology():
                await interactions.interrupt(interaction, apology)
            raise

    async def on_guild_channel_update(
        self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel
    ) -> None:
        if rules_of(before) != rules_of(after):
            await self._access_changed([after])

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        if before.permissions == after.permissions:
            return
        self._pending.add()
        if after.is_default() or str(after.id) == await self._core.base_role(PLATFORM, str(after.guild.id)):
            await self._access_changed(after.guild.channels)

    async def _access_changed(self, channels: Collection[discord.abc.GuildChannel]) -> None:
        self._pending.add()
        for channel in channels:
            async with self._locks[channel.id]:
                await self._core.place_changed(await self._places.of_channel(channel))

    def _is_readable(self, message: discord.Message, place: Place) -> bool:
        return self.intents.message_content or not is_withheld(message, place, self._bot_id)

    async def _is_served(self, server_id: int | None) -> bool:
        """Return whether a change there concerns the bot. In doubt it does: Discord will not repeat it."""
        try:
            return server_id is None or await self._core.keeps_from(PLATFORM, str(server_id))
        except Exception as error:
            log.warning(
                "Could not tell whether Discord server %s is served (%s).", server_id, describe(error)
            )
            return True

    async def _messages_deleted(
        self, server_id: int | None, channel_id: int, message_ids: Collection[int]
    ) -> None:
        self._pending.add()
        async with self._locks[channel_id]:
            if not await self._is_served(server_id):
                return
            places = self._places.already_known(channel_id)
        ids = [str(message_id) for message_id in message_ids]
        for place in places or (None,):
            await self._core.changes.messages_deleted(PLATFORM, ids, place)

    async def _channel_deleted(self, channel_id: int, places: Collection[Place]) -> None:
        self._pending.add()
        async with self._locks[channel_id]:
            for place in places:
                await self._core.changes.place_deleted(place)
