"""Edits and deletions that the bot was never told of, once that history is read again."""

import asyncio

import pytest

from memory.store import jobs
from tests.adapters.discord.test_admin import admin
from tests.adapters.discord.test_history import backfill, finished, stored
from tests.standins.discord import BOT_ROLE, HISTORY, deny


async def heard(server, channel, text):
    message = await server.say("ana", channel, text)
    await server.until(lambda: server.is_done_with(message))
    return message


async def texts(core):
    return sorted(row.text for row in await stored(core) if row.kind in ("turn", "note"))


async def test_after_downtime_what_was_deleted_is_erased_and_edits_apply(standin, running, start_core, model):
    async with running(core := await start_core()):
        await admin(standin, "channel", "listen")
        await core.connected("discord")  # Saves waiting for the first session to be ready.
        await core.settle()
        thread, doomed = [await standin.thread(standin.general) for _ in range(2)]
        model.say("Paris is in France", "Add more salt")
        deleted = [
            await standin.mention("ben", standin.general, "First question"),
            await heard(standin, standin.general, "Deleted in the channel"),
            await heard(standin, thread, "Deleted in a thread"),
        ]
        await standin.mention("ben", standin.general, "Second question")
        await heard(standin, doomed, "Deleted with its thread")
        edited = await heard(standin, thread, "The launch is in April")
    for message in deleted:
        standin.delete_unseen(message)
    standin.delete_thread_unseen(doomed)
    standin.edit_unseen(edited, "The launch is in May")
    standin.calls.clear()
    async with running(core := await start_core()):
        await standin.until(lambda: "read_history" in standin.calls)
        await core.settle()
        assert await texts(core) == [
            "Add more salt",
            "First question",
            "Second question",
            "The launch is in May",
        ]
    assert standin.calls.count("read_message") == 4  # None for what a page listed.


async def test_a_message_that_a_page_leaves_out_is_kept_with_its_edit(server, core):
    await admin(server, "channel", "listen")
    kept, edited, deleted = [await heard(server, server.general, text) for text in ("Kept", "Old", "Gone")]
    server.unlisted = {kept["id"], edited["id"]}
    server.edit_unseen(edited, "New")
    server.delete_unseen(deleted)
    server.rate_limits["read_message"] = 2
    await backfill(server)
    await finished(server)
    assert await texts(core) == ["Kept", "New"]


async def test_a_new_name_in_a_mention_is_no_edit(server, core):
    await admin(server, "channel", "listen")
    await heard(server, server.general, f"Ask <@{server.user('ben')['id']}>")
    deleted = await heard(server, server.general, "Gone")
    server.delete_unseen(deleted)
    server.user("ben")["global_name"] = "Benedict"
    await backfill(server)
    await finished(server)
    assert await texts(core) == ["Ask @ben"]


async def test_a_note_follows_a_message_that_was_never_stored(server, core):
    await admin(server, "channel", "listen")
    deleted, edited = (server.write("ana", server.general, text) for text in ("Gone", "The code is 1234"))
    for message in (deleted, edited):
        await server.menu("ben", message, "Save as a note")
    await server.slash("ben", server.general, "memory note", "Typed")
    server.delete_unseen(deleted)
    server.edit_unseen(edited, "Ask me in private")
    await backfill(server)
    await finished(server)
    assert await texts(core) == ["Ask me in private", "Typed"]


async def test_a_permission_lost_without_notice_erases_nothing(server, core):
    await admin(server, "channel", "listen")
    await heard(server, server.general, "Kept")
    # Discord now gives empty pages, and the bot has not heard why.
    server._channels[server.general]["permission_overwrites"] = [deny(BOT_ROLE, permissions=HISTORY)]
    await backfill(server)
    await server.until(lambda: any("had to stop" in post["content"] for post in server.posts))
    assert await texts(core) == ["Kept"]


@pytest.mark.parametrize("status", [404, 503])
async def test_an_error_is_no_confirmation(server, core, status):
    await admin(server, "channel", "listen")
    server.unlisted = {(await heard(server, server.general, "Kept"))["id"]}
    server.refusals["read_message"] = status
    await backfill(server)
    await server.until(lambda: "read_message" in server.calls)
    await core.settle()
    assert await texts(core) == ["Kept"]


async def test_a_restart_between_two_lookups_loses_no_deletion(standin, running, start_core, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 3)
    async with running(core := await start_core()):
        await admin(standin, "channel", "listen")
        for number in range(20):
            standin.delete_unseen(await heard(standin, standin.general, f"Parcel {number}"))
        await backfill(standin)
        await standin.until(lambda: standin.calls.count("read_message") >= 3)
        standin.holds["read_message"] = held = asyncio.Event()
        assert 0 < len(await texts(core)) < 20
        await start_core.stop()
    held.set()
    async with running(core := await start_core()):
        await finished(standin)
        assert await texts(core) == []
