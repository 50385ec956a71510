import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from discord.gateway import DiscordWebSocket
from discord.http import Route

from adapters.discord.connection import serve
from bot.core import Core
from bot.settings import Settings
from tests.standins.discord import DiscordStandIn


@pytest.fixture
async def standin(monkeypatch):
    """A Discord that the bot has not connected to yet."""
    # `serve` sets these for the whole process; this puts them back afterwards.
    monkeypatch.setattr(Route, "BASE", Route.BASE)
    monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", DiscordWebSocket.DEFAULT_GATEWAY)
    async with DiscordStandIn() as standin:
        yield standin


@pytest.fixture
def settings(standin):
    return lambda **overrides: Settings(_env_file=None, **{**standin.environment, **overrides})


@pytest.fixture
def running(standin, core, settings, connection_checks, monkeypatch):
    done, converse = set(), Core.converse

    async def converse_and_tell(self, message, outlet):
        await converse(self, message, outlet)
        done.add(message.id)
        standin.wake()

    monkeypatch.setattr(Core, "converse", converse_and_tell)
    standin.is_done_with = lambda message: message["id"] in done

    @asynccontextmanager
    async def running(core=core):
        connected = asyncio.create_task(standin.connected(standin.sessions + 1))
        bot = asyncio.create_task(serve(core, settings(), connection_checks.append))
        try:
            await asyncio.wait([connected, bot], return_when=asyncio.FIRST_COMPLETED)
            await (bot if bot.done() else connected)
            yield bot
        finally:
            connected.cancel()
            if bot.cancel():
                with suppress(asyncio.CancelledError):
                    await bot

    return running


@pytest.fixture
async def server(standin, running):
    """A Discord with the bot connected."""
    async with running():
        yield standin
