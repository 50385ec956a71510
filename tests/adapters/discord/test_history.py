"""Backfills, and reading what was missed during downtime."""

import asyncio
import os
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from memory.errors import OutageError
from memory.records import Access, Place, Span
from memory.store import schema
from tests.adapters.discord.test_admin import admin
from tests.adapters.discord.test_community import ANSWER, QUESTION
from tests.standins.discord import BOT_ROLE, HISTORY, MANAGE_SERVER, MESSAGE_CONTENT, SERVER, VIEW, deny

MESSAGES = int(os.environ.get("BACKFILL_TEST_MESSAGES", "600"))


def ago(**period):
    return datetime.now(UTC) - timedelta(**period)


async def backfill(server):
    return await server.press("root", await admin(server, "backfill"), "Backfill", permissions=MANAGE_SERVER)


async def finished(server):
    await server.until(lambda: any("I have read" in post["content"] for post in server.posts))


async def stored(core):
    return await core.services.database.fetch(select(schema.memories))


async def test_a_backfill_reads_what_people_said_in_the_channel_and_its_public_threads(server, core, model):
    general, at = server.general, ago(days=3)
    threads = [await server.thread(general, announced=False)]
    threads += [await server.thread(general, archived_at=ago(hours=n + 1)) for n in range(101)]
    wanted = [server.write("ana", one, "Kept", at=at) for one in (general, *threads[:2], threads[-1])]
    for other in (
        server.random,
        await server.thread(server.random),
        await server.thread(general, private=True),
    ):
        server.write("ana", other, "Elsewhere", at=at)
    server.write("ana", general, "Too old", at=ago(days=91))
    server.write("confidant", general, "A bot", at=at)
    server.write("hook", general, "A webhook", at=at, webhook_id="1")
    server.write("ana", general, "A notice", at=at, type=18)
    server.write("ben", general, "Blocked", at=at)
    server.members["ben"] = [role := await server.set_role()]
    await admin(server, "limits", "block", f"<@&{role}>")
    await admin(server, "channel", "listen")
    await backfill(server)
    await finished(server)
    rows = await stored(core)
    assert sorted(row.link for row in rows) == sorted(
        f"https://discord.com/channels/{SERVER}/{one['channel_id']}/{one['id']}" for one in wanted
    )
    assert len({row.conversation for row in rows}) == len(wanted)
    assert all(row.at == pytest.approx(at.timestamp(), abs=1) for row in rows)


async def test_a_forum_is_read_post_by_post_and_a_deleted_post_is_passed_over(server, attached):
    deleted, kept = [await server.thread(server.forum) for _ in range(2)]
    server.write("ana", kept, ANSWER, at=ago(hours=1))
    await server.direct("ana", "Hello")
    place, span = Place("discord", SERVER, server.forum, Access.OPEN), Span(ago(days=1), ago())
    page = await attached["discord"].history(place, span, "")
    await server.delete_channel(deleted)
    found = list(page.messages)
    while page.cursor:
        page = await attached["discord"].history(place, span, page.cursor)
        found += page.messages
    assert [(message.text, message.place.thread) for message in found] == [(ANSWER, kept)]


@pytest.mark.parametrize(
    ("denied", "named"), [(HISTORY, "me Read Message History"), (VIEW, "me View Channel")]
)
async def test_a_missing_permission_is_named(server, denied, named):
    await admin(server, "channel", "listen")
    await server.set_overwrites(server.general, deny(BOT_ROLE, permissions=denied))
    assert named in (await backfill(server)).text


async def test_a_missing_intent_is_named(standin, running):
    standin.forbidden_intents = MESSAGE_CONTENT
    async with running():
        await admin(standin, "channel", "listen")
        assert "Message Content intent is off" in (await backfill(standin)).text


@pytest.mark.parametrize(("status", "told"), [(403, "Read Message History"), (503, "not answering")])
async def test_a_refusal_is_told_from_an_outage(server, status, told):
    await admin(server, "channel", "listen")
    server.refusals["read_history"] = status
    assert told in (await backfill(server)).text


async def test_a_server_in_an_outage_is_waited_for(standin, running, attached):
    standin.presence = "unavailable"
    async with running():
        await standin.direct("ana", "Hello")
        with pytest.raises(OutageError):
            await attached["discord"].history(
                Place("discord", SERVER, standin.general, Access.OPEN), Span(ago(days=1), ago()), ""
            )


async def test_what_was_said_during_downtime_is_read_and_not_answered(standin, running, start_core, model):
    async with running(core := await start_core()):
        await admin(standin, "channel", "listen")
        await core.connected("discord")  # Saves waiting for the first session to be ready.
        await core.settle()
    standin.write("ana", standin.general, ANSWER)
    standin.calls.clear()
    async with running(core := await start_core()):
        await standin.until(lambda: "read_history" in standin.calls)
        await core.settle()
        assert [row.text for row in await stored(core)] == [ANSWER]
    assert "post" not in standin.calls


async def test_a_backfill_stopped_halfway_stores_each_message_once(standin, running, start_core, model):
    texts = [*(f"Parcel {n} has left the depot" for n in range(MESSAGES - 1)), ANSWER]
    ids = [
        standin.write(f"member{n % 7}", standin.general, text, at=ago(minutes=MESSAGES - n))["id"]
        for n, text in enumerate(texts)
    ]
    standin.rate_limits["read_history"] = 2
    halfway = 2 + 1 + MESSAGES // 200  # The 429s, the check of permissions, and half of the pages.
    async with running(core := await start_core()):
        await admin(standin, "channel", "share")
        await backfill(standin)
        await standin.until(lambda: standin.calls.count("read_history") >= halfway)
        standin.holds["read_history"] = held = asyncio.Event()
        await start_core.stop()
    held.set()
    standin.calls.clear()
    standin.rate_limits["read_history"] = 2
    core = await start_core()
    assert 0 < len(await stored(core)) < MESSAGES
    async with running(core):
        await finished(standin)
        assert sorted(row.source for row in await stored(core)) == sorted(ids)
        assert standin.calls.count("read_history") < 2 + MESSAGES // 100 + 1  # It did not begin again.
        await core.services.worker.run_now(
            "index", [row.id for row in await stored(core) if row.text == ANSWER]
        )
        await standin.mention("ben", standin.random, QUESTION)
    assert "Marmalade" in model.last_prompt
