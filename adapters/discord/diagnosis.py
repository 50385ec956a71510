"""Checks a token without opening a gateway session."""

from collections.abc import Collection
from dataclasses import dataclass

import discord
from discord.http import Route

from adapters.discord.api import BAD_ANSWERS, LOOKUP_FAILURES, describe
from adapters.discord.connection import UNREACHABLE, log_in
from adapters.discord.servers import Owners

SECONDS = 15
MOST_LOOKUPS = 50  # The list of servers does not name their owners.
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    add_reactions=True,
)
INTENT_IS_OFF = (
    "The Message Content intent is off, so the bot reads only DMs and mentions: "
    "turn it on under Bot in the Developer Portal."
)


@dataclass(frozen=True)
class Application:
    id: int
    name: str
    reads_messages: bool

    @property
    def invite_link(self) -> str:
        return discord.utils.oauth_url(self.id, permissions=PERMISSIONS)


@dataclass(frozen=True)
class ServerList:
    served: list[str]
    others: list[str]
    public: bool


async def application(token: str, api_url: str | None) -> Application:
    """Return the token's application. Raise SetupError if rejected, ConnectionError if unreachable."""
    if api_url:
        Route.BASE = api_url.rstrip("/")
    try:
        async with discord.Client(intents=discord.Intents.none()) as client:
            await log_in(client, token, SECONDS, ConnectionError)
            found = client.application or await client.application_info()  # Logging in has fetched it.
    except BAD_ANSWERS as error:
        raise ConnectionError(UNREACHABLE.format(describe(error))) from None
    # The switch in the portal sets the limited flag. The other is for apps that Discord has reviewed.
    reads = found.flags.gateway_message_content_limited or found.flags.gateway_message_content
    return Application(found.id, found.name, reads)


async def servers(token: str, api_url: str | None, served_before: Collection[str]) -> ServerList:
    """Return the bot's servers, by whether they are served with no allow list. May raise ConnectionError."""
    if api_url:
        Route.BASE = api_url.rstrip("/")
    try:
        async with discord.Client(intents=discord.Intents.none()) as client:
            await log_in(client, token, SECONDS, ConnectionError)
            owners = Owners.of(client.application or await client.application_info())
            ids = [str(server.id) async for server in client.fetch_guilds(limit=None, with_counts=False)]
            others = [one for one in ids if owners.public and one not in served_before]
            for one in others[:MOST_LOOKUPS]:
                if owners.vouch_for(await client.fetch_guild(int(one), with_counts=False)):
                    others.remove(one)
    except LOOKUP_FAILURES as error:
        raise ConnectionError(UNREACHABLE.format(describe(error))) from None
    return ServerList([one for one in ids if one not in others], others, owners.public)
