"""Gateway events, handed to the core."""

import asyncio
import logging
from typing import Any
from weakref import WeakValueDictionary

import discord

from adapters.discord import interactions
from adapters.discord.commands import declarations
from adapters.discord.failures import CALL_FAILURES, describe
from adapters.discord.lookups import DiscordPlatform
from adapters.discord.outlet import ChannelOutlet
from adapters.discord.places import PLATFORM, Places, place_of_channel
from adapters.discord.reading import is_human, is_withheld, message_from, person_of
from bot.commands.table import COMMANDS
from bot.core import Core

log = logging.getLogger(__name__)

REGISTRATION_SECONDS = 2
FAREWELL_SECONDS = 3


class GatewayUnreachableError(Exception):
    """The very first connection to the gateway failed."""


class ConfidantClient(discord.Client):
    _bot_id: int
    _platform: DiscordPlatform

    def __init__(self, core: Core, *, message_content: bool = True) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=message_content),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # A cache would hold on to text that a person has had forgotten.
        )
        self._core = core
        self._places = Places(self)
        self._arrivals: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._unfinished: set[asyncio.Task[Any]] = set()

    async def setup_hook(self) -> None:
        if self.user is None or self.application_id is None:
            raise RuntimeError("The client is set up only after it has logged in.")
        self._bot_id = self.user.id
        self._platform = self._core.platforms[PLATFORM] = DiscordPlatform(self, self._places, self._bot_id)
        registration = asyncio.create_task(self._register_commands(self.application_id))
        self._finish_before_closing(registration)
        # A rate limit can hold this up for hours, and messages do not need it.
        await asyncio.wait([registration], timeout=REGISTRATION_SECONDS)

    async def close(self) -> None:
        if self._unfinished:
            _, overdue = await asyncio.wait(self._unfinished, timeout=FAREWELL_SECONDS)
            for task in overdue:
                task.cancel()
            if overdue:
                await asyncio.wait(overdue)
        await super().close()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # discord.py would go on to resume a session that never began, and crash on the way.
        if event == "disconnect" and self.ws is None:
            raise GatewayUnreachableError
        super().dispatch(event, *args, **kwargs)

    async def on_connect(self) -> None:
        log.info("Connected to Discord as %s.", self.user)

    async def on_message(self, message: discord.Message) -> None:
        if not is_human(message):
            return
        self._finish_before_closing(asyncio.current_task())
        # Finding the place can take a request, and the next message must not overtake meanwhile.
        async with self._arrivals.setdefault(message.channel.id, asyncio.Lock()):
            place = await self._places.of_message(message, person_of(message.author))
        if not self.intents.message_content and is_withheld(message, place, self._bot_id):
            return
        self._platform.note_parent(message, place)
        await self._core.converse(message_from(message, place, self._bot_id), ChannelOutlet(message))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        self._finish_before_closing(asyncio.current_task())
        await interactions.answer(interaction, self._core, self._places)

    async def on_guild_channel_update(
        self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel
    ) -> None:
        place = place_of_channel(after)
        if place.access is not place_of_channel(before).access:
            self._finish_before_closing(asyncio.current_task())
            await self._core.place_changed(place)

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        if after.is_default() and before.permissions != after.permissions:
            self._finish_before_closing(asyncio.current_task())
            for channel in after.guild.channels:
                await self._core.place_changed(place_of_channel(channel))

    async def _register_commands(self, application_id: int) -> None:
        try:
            await self.http.bulk_upsert_global_commands(application_id, declarations(COMMANDS))
        except CALL_FAILURES as error:
            log.warning(
                "Could not register the slash commands (%s): Discord keeps the old ones until a restart.",
                describe(error),
            )

    def _finish_before_closing(self, task: asyncio.Task[Any] | None) -> None:
        if task is not None:
            self._unfinished.add(task)
            task.add_done_callback(self._unfinished.discard)
