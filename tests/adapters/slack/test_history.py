"""Backfills, and reading what was missed."""

import asyncio
import os
import time
from datetime import UTC, datetime

import pytest
from limits import RateLimitItemPerSecond
from sqlalchemy import select

from adapters.slack import connection, history
from memory.errors import OutageError
from memory.records import Access, Place, Span
from memory.store import jobs
from memory.store.memories import columns
from tests.standins.slack import BOT, PATIENCE, TEAM

MESSAGES = int(os.environ.get("TEST_BACKFILL_MESSAGES", "600"))
DAY = 86_400


@pytest.fixture(autouse=True)
def ana_is_an_admin(workspace):
    workspace.users["UANA"]["is_admin"] = True


def old(slack, seconds_ago, user, text, **fields):
    return slack.message(user, "CGENERAL", text, ts=f"{time.time() - seconds_ago:.6f}", **fields)


async def shown(slack, words):
    return await slack.until(lambda: next((post for post in slack.posts if words in post.text), None))


async def set_mode(slack, mode):
    await slack.command("UANA", "CGENERAL", f"/confidant channel {mode}")
    await shown(slack, f"now {mode}")


async def backfill(slack):
    return await slack.click("UANA", await slack.run("UANA", "CGENERAL", "/confidant backfill"), "Backfill")


async def stored(core):
    return await core.services.database.fetch(select(columns.id, columns.source, columns.text, columns.link))


async def eventually(condition):
    async with asyncio.timeout(PATIENCE):
        while True:
            if await condition():
                return
            await asyncio.sleep(0.1)


async def test_a_backfill_keeps_peoples_messages_and_threads_as_if_heard_live(slack, core):
    old(slack, 100 * DAY, "UBEN", "Too old")
    alert = old(slack, 900, "UALERTS", "Disk full", bot_id="B2")
    replies = [old(slack, 800 - n, "UBEN", f"Step {n} for <@UANA>", thread_ts=alert["ts"]) for n in range(5)]
    old(slack, 700, "UBEN", "Fixed", thread_ts=alert["ts"], subtype="thread_broadcast")
    old(slack, 600, "UBEN", "Ben has joined", subtype="channel_join")
    old(slack, 500, "UCY", "Said before a pause")
    old(slack, 400, "UBEN", f"<@{BOT}> /memory why")
    old(slack, 300, "UGONE", "From a stranger")
    await slack.run("UCY", "CGENERAL", "/memory pause")
    await set_mode(slack, "listen")
    await slack.say("UBEN", "CGENERAL", "Heard live")
    await slack.ask("UBEN", "CGENERAL", "/memory help")
    await backfill(slack)
    await shown(slack, "kept 7 more messages")
    rows = await stored(core)
    steps = [f"Step {n} for @Ana" for n in range(5)]
    assert sorted(row.text for row in rows) == ["Fixed", "From a stranger", "Heard live", *steps]
    link = next(row.link for row in rows if row.source == replies[0]["ts"])
    assert link.endswith(f"/p{replies[0]['ts'].replace('.', '')}?thread_ts={alert['ts']}&cid=CGENERAL")
    await slack.click("UBEN", await slack.run("UBEN", "CGENERAL", "/forget all"), "Forget")
    assert [row.text for row in await stored(core)] == ["From a stranger"]


async def test_a_channel_that_cannot_be_read_is_not_taken_for_an_empty_one(slack):
    await set_mode(slack, "listen")
    for error, fix in [
        ("missing_scope", "channels:history"),
        ("not_in_channel", "/invite"),
        ("internal_error", "Try again soon"),
    ]:
        slack.broken["conversations.history"] = error
        refusal = await backfill(slack)
        assert (refusal.only_for, fix in refusal.text) == ("UANA", True)


async def test_a_page_waits_until_slack_says_who_wrote_it(slack, attached):
    old(slack, 60, "UBEN", "Hello")
    slack.broken["users.info"] = "internal_error"
    span = Span(datetime.fromtimestamp(0, UTC), datetime.now(UTC))
    with pytest.raises(OutageError):
        await attached["slack"].history(Place("slack", TEAM, "CGENERAL", Access.OPEN), span, "")


@pytest.mark.parametrize("gap", ["restart", "dropped socket"])
async def test_what_was_said_during_a_gap_is_read_afterwards(
    workspace, core, connect, monkeypatch, caplog, gap
):
    monkeypatch.setattr(connection, "WATCH_SECONDS", 0.01)
    old(workspace, 60, "UBEN", "Before the bot listened")
    await connect(core)
    await set_mode(workspace, "listen")
    network = asyncio.Event()
    if gap == "restart":
        await connect.stop()
    else:
        workspace.held["apps.connections.open"] = network
        await workspace.hang_up()
        await workspace.until(lambda: "connection to Slack dropped" in caplog.text)
    assert not core.services.connected
    old(workspace, 0, "UBEN", "The launch moved to May")
    network.set()
    if gap == "restart":
        await connect(core)
    await eventually(lambda: stored(core))
    assert [row.text for row in await stored(core)] == ["The launch moved to May"]


async def test_a_backfill_that_is_stopped_halfway_stores_each_message_once(
    workspace, start_core, connect, model, monkeypatch
):
    slack = workspace
    monkeypatch.setattr(history, "CALLS", RateLimitItemPerSecond(5))
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 3)
    slack.history_page_size = min(MESSAGES // 12, 190)
    said = []
    for n in range(MESSAGES):
        in_thread = {"thread_ts": said[n - n % 200]["ts"]} if 0 < n % 200 < 60 else {}
        text = "The spare key is behind the aquarium" if n == MESSAGES - 390 else f"Parcel {n} left"
        said.append(old(slack, (MESSAGES - n) * 60, ("UBEN", "UCY")[n % 2], text, **in_thread))
    await connect(core := await start_core())
    await set_mode(slack, "share")
    answer = slack._api_conversations_history

    def stalling_halfway(arguments):
        slack.fail_next["conversations.history"].append("ratelimited")
        slack.fail_next["conversations.replies"] = ["ratelimited"]
        if float(arguments["latest"]) < float(said[MESSAGES * 2 // 3]["ts"]) and slack.connections == 1:
            slack.held["conversations.replies"] = stall
        return answer(arguments)

    stall = asyncio.Event()
    monkeypatch.setattr(slack, "_api_conversations_history", stalling_halfway)
    await backfill(slack)
    await slack.until(lambda: slack.held and slack.calls[-1][0] == "conversations.replies")
    assert MESSAGES / 3 <= len(await stored(core)) < MESSAGES
    await start_core.stop()
    await connect.stop()
    stall.set()

    await connect(core := await start_core())
    await shown(slack, f"kept {MESSAGES:,} more messages")
    rows = await stored(core)
    assert sorted(row.source for row in rows) == sorted(message["ts"] for message in said)
    await core.services.worker.run_now(jobs.INDEX, [row.id for row in rows if "aquarium" in row.text])

    async def is_found():
        await slack.ask("UANA", "CRANDOM", "Where is the spare key?")
        return "aquarium" in model.last_prompt

    await eventually(is_found)
