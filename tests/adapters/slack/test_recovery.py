"""Dropped sockets and failed lookups."""

import asyncio

import pytest

from adapters.slack import connection
from adapters.slack.connection import serve
from bot.settings import Settings
from memory.errors import SetupError
from memory.records import Person
from tests.standins.slack import TEAM


@pytest.fixture(autouse=True)
def quick_watch(monkeypatch):
    monkeypatch.setattr(connection, "WATCH_SECONDS", 0.01)


async def test_a_dropped_socket_is_logged_and_reopened(slack, connection_checks, caplog):
    await slack.tell("UANA", "Hello")
    slack.held["apps.connections.open"] = network = asyncio.Event()
    await slack.hang_up()
    await slack.until(lambda: "connection to Slack dropped" in caplog.text)
    assert not connection_checks[-1]()
    network.set()
    await slack.until(lambda: connection_checks[-1]() and slack.connected)
    assert "Noted." in (await slack.tell("UANA", "Still there?")).text


async def test_a_socket_that_stays_down_ends_the_adapter_which_can_start_again(
    workspace, core, connect, monkeypatch, connection_checks
):
    monkeypatch.setattr(connection, "RECONNECT_SECONDS", 0)
    bot = asyncio.create_task(serve(core, Settings(**workspace.environment), connection_checks.append))
    await workspace.until(lambda: connection_checks and workspace.connected)
    workspace.broken["apps.connections.open"] = "internal_error"
    await workspace.hang_up()
    with pytest.raises(SetupError, match="did not come back"):
        await bot
    workspace.broken.clear()
    await connect(core)
    assert "Noted." in (await workspace.tell("UANA", "Hello")).text


async def test_a_fact_from_ask_gets_no_reaction(workspace, start_core, connect):
    await connect(core := await start_core(CONFIDANT_MODEL=None))
    await workspace.run("UANA", "CGENERAL", "/ask I live in Lisbon")
    await core.settle()
    assert "Lisbon" in (await workspace.run("UANA", "CGENERAL", "/memory list")).text
    assert not workspace.called("reactions.add")


async def test_a_failed_lookup_of_a_member_is_no_answer_and_logs_no_id(slack, attached, caplog):
    slack.broken["users.info"] = "internal_error"
    assert await attached["slack"].belongs(Person("slack", "UANA", home=TEAM), [TEAM], []) is None
    assert "UANA" not in caplog.text
