"""Stops, dropped sockets and failed lookups."""

import asyncio

import pytest

from adapters.common import stopping
from adapters.discord.connection import serve
from adapters.discord.listeners import ConfidantClient
from bot.settings import Settings
from memory.errors import SetupError
from memory.records import Person
from tests.standins.discord import SERVER
from tests.standins.model import Gate


async def test_a_dropped_socket_is_logged_and_resumed(server, connection_checks, caplog):
    await server.direct("ana", "Hello")
    await server.hang_up(4000)
    await server.connected(2)
    await server.direct("ana", "Still there?")
    assert connection_checks[-1]()
    assert "connection to Discord dropped" in caplog.text


async def test_the_adapter_starts_again_after_a_failure(standin, running, connection_checks):
    async with running() as bot:
        await standin.direct("ana", "Hello")
        await standin.hang_up(4011)
        with pytest.raises(SetupError, match="DISCORD_SHARD_COUNT"):
            await bot
    assert not connection_checks[-1]()
    async with running():
        assert "Noted." in (await standin.direct("ana", "Hello"))["content"]


async def test_whoever_outlasts_a_stop_is_told_to_try_again(standin, running, model, monkeypatch):
    monkeypatch.setattr(stopping, "grace", lambda settings: 0)
    model.say([first := Gate()], [second := Gate()])
    async with running():
        await standin.say("ana", standin.dm("ana"), "Hello")
        await first.reached.wait()
        asked = await standin.slash("ben", standin.general, "ask", "Well?", wait=False)
        await second.reached.wait()
    assert "try again" in standin.posts[-1]["content"]
    assert "try again" in asked.text


async def test_a_held_registration_does_not_hold_up_a_stop(standin, core, settings, monkeypatch):
    monkeypatch.setattr(stopping, "grace", lambda settings: 3600)
    standin.holds["register"] = asyncio.Event()
    bot = asyncio.create_task(serve(core, settings()))
    await standin.connected()
    bot.cancel()
    assert (await asyncio.wait([bot], timeout=60))[0]


async def test_a_closed_client_runs_no_handler(core):
    async with ConfidantClient(core, Settings(), lambda _: None) as client:
        pass
    client.dispatch("ready")  # As discord.py's timer does, up to two seconds later.


async def test_a_fact_from_ask_gets_no_reaction(standin, running, start_core, caplog):
    async with running(core := await start_core(CONFIDANT_MODEL=None)):
        await standin.slash("ana", standin.general, "ask", "I live in Oslo.")
        await core.settle()
        assert "Oslo" in (await standin.slash("ana", standin.general, "memory list")).text
    assert "react" not in standin.calls
    assert "react" not in caplog.text


async def test_a_failed_lookup_of_a_member_is_no_answer(server, attached):
    await server.mention("ana", server.general, "Hello")
    server.refusals["read_member"] = 403
    ana = Person("discord", server.user("ana")["id"])
    assert await attached["discord"].belongs(ana, [SERVER], []) is None
