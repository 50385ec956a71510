"""Keeps the gateway session: its start, its gaps and its stop."""

import asyncio
import logging
from typing import Any

import discord

from adapters.common import stopping
from adapters.common.declaration import OnConnected
from adapters.discord import PLATFORM
from adapters.discord.api import CALL_FAILURES, describe
from adapters.discord.commands import declarations, menu_entries
from adapters.discord.servers import Servers, shard_of
from bot.commands.shortcuts import SHORTCUTS
from bot.commands.table import COMMANDS
from bot.core import Core
from bot.settings import Settings

log = logging.getLogger(__name__)

REGISTRATION_SECONDS = 2


class GatewayUnreachableError(Exception):
    """The very first connection to the gateway failed."""


class GatewayClient(discord.Client):
    def __init__(
        self,
        core: Core,
        settings: Settings,
        on_connected: OnConnected,
        *,
        message_content: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=message_content),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # A cache would hold on to text that a person has had forgotten.
            **options,
        )
        amend_parsers(self)
        self._core = core
        self._on_connected = on_connected
        self._servers = Servers(self, core.changes)
        self._pending = stopping.PendingTasks(stopping.grace(settings))
        self._registration: asyncio.Task[None] | None = None
        self._own_shards = frozenset([0])  # An unsharded bot is shard 0 of 1.
        self._shards_up: dict[int, bool] = {}  # A shard is listed once it has connected.
        self._shards_behind: set[int] = set()  # Those whose new session has not yet asked for what it missed.

    async def setup_hook(self) -> None:
        if self.application_id and 0 in self._own_shards:
            self._registration = asyncio.create_task(self._register_commands(self.application_id))
            # A rate limit can hold this up for hours, and messages do not need it.
            await asyncio.wait([self._registration], timeout=REGISTRATION_SECONDS)

    async def listen(self) -> None:
        """Read events. Once cancelled, keep answering until idle, since Discord sends no event twice."""
        reading = asyncio.create_task(self.connect())
        try:
            await asyncio.wait([reading])
            reading.result()
        except asyncio.CancelledError:
            await self._pending.finish()
            raise
        finally:
            reading.cancel()
            await self.close()  # A shard that is reconnecting swallows the cancellation, but not this.
            await asyncio.gather(reading, return_exceptions=True)

    async def close(self) -> None:
        if self._registration:
            self._registration.cancel()
        try:
            await self._pending.finish()
        finally:
            self._shards_up.clear()
            self._core.detach(PLATFORM)
            await super().close()

    def is_connected(self) -> bool:
        return all(self._shards_up.get(shard) for shard in self._own_shards)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # discord.py's timer for `ready` outlives close(), and would then make a handler that cannot be run.
        if not self.is_closed():
            self._note_connection(event, *args)
            super().dispatch(event, *args, **kwargs)

    def _note_connection(self, event: str, *args: Any) -> None:
        # discord.py would go on to resume a session that never began, and crash on the way.
        if event == "disconnect" and self.ws is None:
            raise GatewayUnreachableError
        if event in ("connect", "resumed", "disconnect"):
            self._set_connected(0, up=event != "disconnect", fresh=event == "connect")

    def _set_connected(self, shard: int, *, up: bool, fresh: bool) -> None:
        which = f" (shard {shard} of {self.shard_count})" if self.shard_count else ""
        if up:
            log.info("Connected to Discord as %s%s.", self.user, which)
            self._shards_up[shard] = True
            self._on_connected(self.is_connected)
        elif self._shards_up.get(shard):
            log.warning("The connection to Discord dropped%s. Reconnecting.", which)
            self._shards_up[shard] = False
        if fresh:
            self._shards_behind.add(shard)
        self._report_connection()

    def _report_connection(self) -> None:
        if self.is_connected() and not self._shards_behind:
            self._core.resumed(PLATFORM)
        else:
            self._core.disconnected(PLATFORM)

    async def on_ready(self) -> None:
        await self._session_ready(0)

    async def _session_ready(self, shard: int) -> None:
        """Make up for the events that a new session, unlike a resumed one, is never sent."""
        self._pending.add()
        await self._core.connected(PLATFORM)
        self._shards_behind.discard(shard)
        self._report_connection()
        ours = [
            str(server.id)
            for server in self.guilds
            if shard_of(self, server.id) == shard and not server.unavailable
        ]
        await self._servers.reconcile(
            lambda server_id: shard_of(self, server_id) == shard and self._shards_up.get(shard, False)
        )
        await self._core.review_spaces(PLATFORM, ours)

    async def _register_commands(self, application_id: int) -> None:
        commands = [*declarations(COMMANDS), *menu_entries(SHORTCUTS.values())]
        try:
            await self.http.bulk_upsert_global_commands(application_id, commands)
        except CALL_FAILURES as error:
            log.warning(
                "Could not register the slash commands (%s): Discord keeps the old ones until a restart.",
                describe(error),
            )


def amend_parsers(client: discord.Client) -> None:
    """Patch discord.py's parsers for gateway events that it mishandles."""
    parsers = client._connection.parsers  # There is no public hook that runs before a parser.
    parse_update, parse_deletion = parsers["MESSAGE_UPDATE"], parsers["CHANNEL_DELETE"]
    parse_server = parsers["GUILD_CREATE"]

    def message_update(data: dict[str, Any]) -> None:
        # On a partial update, discord.py raises KeyError and the connection ends.
        if {"content", "author", "type"} <= data.keys():
            parse_update(data)

    def channel_delete(data: dict[str, Any]) -> None:
        parse_deletion(data)
        # discord.py reports only the channels in its cache, and has no raw event for the rest.
        if data.get("guild_id"):
            client.dispatch("raw_channel_delete", int(data["guild_id"]), int(data["id"]))

    def guild_create(data: dict[str, Any]) -> None:
        # A session begins with a list of the bot's servers. `guild_join` ignores it, and misses early additions.
        is_new = client.get_guild(int(data["id"])) is None
        parse_server(data)
        if is_new and (server := client.get_guild(int(data["id"]))):
            client.dispatch("server_added", server)

    parsers.update(MESSAGE_UPDATE=message_update, CHANNEL_DELETE=channel_delete, GUILD_CREATE=guild_create)


def forget_servers_on_ready(client: discord.Client) -> None:
    """Drop servers that a new session does not list. A sharded client would keep them cached."""
    state = client._connection
    parse_ready = state.parsers["READY"]

    def ready(data: dict[str, Any]) -> None:
        listed = {int(server["id"]) for server in data["guilds"]}
        for server in client.guilds:
            if server.shard_id == data["shard"][0] and server.id not in listed:
                state._remove_guild(server)
        parse_ready(data)

    state.parsers["READY"] = ready
