"""Edits and deletions that the bot was never told of, once that history is read again."""

import asyncio
import time

import pytest

from memory.store import jobs
from tests.adapters.slack.test_history import DAY, backfill, eventually, old, set_mode, shown, stored


@pytest.fixture(autouse=True)
def ana_is_an_admin(workspace):
    workspace.users["UANA"]["is_admin"] = True


async def texts(core):
    return sorted(row.text for row in await stored(core))


async def keeps(core, *wanted):
    async def is_so():
        return await texts(core) == sorted(wanted)

    await eventually(is_so)


async def hear(slack, core, *messages):
    before = await texts(core)
    for message in messages:
        await slack.event(message)
    await keeps(core, *before, *(message["text"] for message in messages))
    return messages


async def test_after_downtime_what_was_deleted_is_erased_and_edits_apply(workspace, core, connect):
    slack = workspace
    await connect(core)
    await set_mode(slack, "listen")
    root = old(slack, 0, "UBEN", "A deleted message with replies")
    alone = old(slack, 0, "UBEN", "Deleted in the channel")
    reply, edited = (old(slack, 0, "UCY", text, thread_ts=root["ts"]) for text in ("Deleted reply", "April"))
    await hear(slack, core, root, alone, reply, edited, old(slack, 0, "UBEN", "Kept"))
    await connect.stop()
    for message in (root, alone, reply):
        slack.delete_unseen("CGENERAL", message["ts"])
    slack.edit_unseen(edited, "May")
    await connect(core)
    await keeps(core, "Kept", "May")


async def test_a_thread_that_began_before_the_period_is_checked_too(slack, core, model):
    await set_mode(slack, "listen")
    root = old(slack, 100 * DAY, "UBEN", "Long ago")
    replies = [old(slack, 60, "UCY", text, thread_ts=root["ts"]) for text in ("Kept", "Old", "Gone")]
    await hear(slack, core, *replies)
    slack.edit_unseen(replies[1], "New")
    slack.delete_unseen("CGENERAL", replies[2]["ts"])
    slack.fail_next["conversations.replies"] = ["ratelimited"]
    await backfill(slack)
    await shown(slack, "I have read")
    assert await texts(core) == ["Kept", "New"]


async def test_a_deleted_reply_of_the_bots_goes_and_another_stays(slack, core, model):
    await set_mode(slack, "listen")
    model.say("Gone", "Kept")
    deleted = await slack.ask("UBEN", "CGENERAL", "One")
    await slack.ask("UBEN", "CGENERAL", "Two")
    slack.delete_unseen("CGENERAL", deleted.ts)
    await backfill(slack)
    await shown(slack, "I have read")
    assert await texts(core) == ["Kept", "One", "Two"]


async def test_what_a_free_plan_hides_is_not_taken_for_deleted(slack, core):
    await set_mode(slack, "listen")
    said = [old(slack, days * DAY, "UBEN", f"{days} days old") for days in (200, 150, 120, 10)]
    await hear(slack, core, *said)
    slack.hidden_before = time.time() - 180 * DAY
    for message in said[2:]:
        slack.delete_unseen("CGENERAL", message["ts"])
    await slack.click("UANA", await slack.run("UANA", "CGENERAL", "/confidant backfill all"), "Backfill")
    await shown(slack, "I have read")
    assert await texts(core) == ["150 days old", "200 days old"]


@pytest.mark.parametrize("error", ["missing_scope", "channel_not_found", "internal_error"])
async def test_an_error_is_no_confirmation(slack, core, error):
    await set_mode(slack, "listen")
    [message] = await hear(slack, core, old(slack, 60, "UBEN", "Unconfirmed"))
    slack.delete_unseen("CGENERAL", message["ts"])
    slack.broken["conversations.replies"] = error
    await backfill(slack)
    await slack.until(lambda: slack.called("conversations.replies"))
    await core.settle()
    assert await texts(core) == ["Unconfirmed"]


async def test_a_restart_between_two_lookups_loses_no_deletion(workspace, start_core, connect, monkeypatch):
    slack = workspace
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 3)
    await connect(core := await start_core())
    await set_mode(slack, "listen")
    for message in await hear(slack, core, *(old(slack, 60, "UBEN", f"Parcel {n}") for n in range(20))):
        slack.delete_unseen("CGENERAL", message["ts"])
    await backfill(slack)
    await slack.until(lambda: len(slack.called("conversations.replies")) >= 3)
    slack.held["conversations.replies"] = held = asyncio.Event()
    assert 0 < len(await texts(core)) < 20
    await start_core.stop()
    await connect.stop()
    held.set()
    await connect(core := await start_core())
    await shown(slack, "I have read")
    assert await texts(core) == []
