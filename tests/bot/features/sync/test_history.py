"""Backfills, reading what was missed during downtime, and the introduction."""

from datetime import timedelta

import pytest

from bot.events import HistoryError
from memory.records import Access, Place
from memory.store import jobs
from tests.bot.features.sync.platform import PlatformWithHistory
from tests.chat import Chat, files_holding

both_databases = pytest.mark.both_databases
LINES = [f"The {thing} vendor is Quokka" for thing in ("billing", "coffee", "paper", "travel", "desk")]
NOW = timedelta()


@pytest.fixture
def platform(chat):
    return PlatformWithHistory(chat.core)


async def admin(chat, line, access="open"):
    return await chat.mention("boss", "general", f"/confidant {line}", access, admin=True)


async def begin(chat, mode="listen", access="open"):
    await admin(chat, f"channel {mode}", access)
    await admin(chat, "backfill", access)
    return await chat.press("boss", "Backfill", channel="general", admin=True)


async def backfill(chat, mode="listen", access="open"):
    await begin(chat, mode, access)
    await chat.settle()


async def held_after_one_page(chat, platform):
    for line in LINES:
        platform.add("ben", line)
    platform.held_at = "2"
    await begin(chat)
    await platform.reached.wait()


async def hears(chat, model, user, channel, access="open"):
    await chat.mention(user, channel, "Who is the billing vendor?", access)
    return "Quokka" in model.last_prompt


@both_databases
async def test_a_backfill_asks_first_is_announced_and_calls_no_model(chat, platform, model):
    for line in LINES:
        platform.add("ben", line)
    platform.add("ben", "Older than was asked for", ago=timedelta(days=91))
    assert "channel listen" in (await admin(chat, "backfill")).reply
    await admin(chat, "channel listen")
    assert "Only an admin" in (await chat.mention("ben", "general", "/confidant backfill")).reply
    assert (await admin(chat, "backfill")).buttons == ["Backfill", "Cancel"]
    await chat.settle()
    assert platform.cursors == []
    await chat.press("boss", "Backfill", channel="general", admin=True)
    await chat.settle()
    assert "asked me to read" in platform.announced[1]
    assert "kept 5 more messages" in platform.announced[2]
    assert model.requests == model.learning_requests == []
    await backfill(chat)
    assert await chat.kept("ben") == LINES


@pytest.mark.parametrize("mode", ["listen", "share"])
async def test_history_leaves_its_channel_only_if_it_is_shared(chat, platform, model, mode):
    platform.add("ben", LINES[0])
    await backfill(chat, mode)
    assert await hears(chat, model, "ravi", "general")
    assert await hears(chat, model, "ben", "random") == (mode == "share")
    assert await hears(chat, model, "ravi", "lobby") == (mode == "share")
    assert not await hears(chat, model, "ben", "partners", "external")


async def test_outsiders_hear_no_history_from_before_they_came(chat, platform, model):
    await admin(chat, "channel listen")
    platform.add("ben", LINES[0], access=Access.EXTERNAL)
    await backfill(chat, access="external")
    assert await chat.kept("ben") == LINES[:1]
    assert not await hears(chat, model, "ravi", "general", "external")


async def test_history_is_not_taken_for_recent_turns(chat, platform, model):
    platform.add("ben", LINES[0])
    await backfill(chat)
    await chat.mention("ben", "general", "Thanks!")
    assert "Quokka" not in model.last_prompt


@both_databases
async def test_a_backfill_leaves_out_what_people_withdrew_and_masks_secrets(chat, platform, data_dir):
    await admin(chat, "channel listen")
    await chat.chatter("ben", "general", "The safe is behind the Wombat", id="1")
    await chat.forget("ben", "wombat")
    platform.add("ben", "The safe is behind the Wombat", id="1")
    platform.add("ben", "Pay with 4111 1111 1111 1111")
    for user in ("paused", "resumed"):
        await chat.direct(user, "/memory pause")
    await chat.direct("gone", "/remember Likes tea")
    for user in ("paused", "resumed", "gone"):
        platform.add(user, "I saw a Wombat", ago=NOW)
    await chat.direct("resumed", "/memory resume")
    await chat.forget("gone", "all")
    await backfill(chat)
    (kept,) = await chat.kept("ben")
    assert kept.startswith("Pay with")
    assert files_holding(data_dir, "Wombat") == files_holding(data_dir, "4111 1111") == []


@pytest.mark.parametrize("way", ["backfill cancel", "channel context", "pause", "forget all"])
async def test_a_page_on_its_way_is_dropped_if_it_is_no_longer_wanted(chat, platform, way):
    await held_after_one_page(chat, platform)
    assert "2 messages so far" in (await admin(chat, "backfill")).reply
    if way == "pause":
        await chat.direct("ben", "/memory pause")
    elif way == "forget all":
        await chat.forget("ben", "all")
    else:
        await admin(chat, way)
    platform.released.set()
    await chat.settle()
    assert await chat.kept("ben") == ([] if way == "forget all" else LINES[:2])
    assert "No backfill" in (await admin(chat, "backfill cancel")).reply


@both_databases
async def test_a_backfill_waits_for_its_platform_after_a_restart_and_resumes(chat, platform, start_core):
    await held_after_one_page(chat, platform)
    core = await start_core()
    await core.settle()
    chat, platform = Chat(core), PlatformWithHistory(core, platform.messages)
    async with core.services.database.write() as transaction:
        await jobs.release_all(transaction)  # On PostgreSQL the old lease would take seconds to lapse.
    await chat.settle()
    assert platform.cursors == ["2", "4"]
    assert await chat.kept("ben") == LINES


@pytest.mark.parametrize("cursor", ["", "2"])
async def test_a_missing_permission_is_named(chat, platform, cursor):
    for line in LINES:
        platform.add("ben", line)
    platform.errors[cursor] = HistoryError("I need Read Message History.")
    answer = await begin(chat)
    await chat.settle()
    assert "Read Message History" in (platform.announced[-1] if cursor else answer.reply)
    assert any("asked me to read" in text for text in platform.announced) == bool(cursor)


async def test_nothing_is_read_where_it_cannot_be_announced(chat, platform):
    platform.add("ben", LINES[0])
    await admin(chat, "channel listen")
    platform.can_post = False
    assert "could not post" in (await begin(chat)).reply
    await chat.settle()
    assert await chat.kept("ben") == []


@both_databases
async def test_after_downtime_only_listening_channels_read_what_they_missed(
    chat, platform, start_core, model
):
    await chat.core.connected("console")
    await chat.chatter("ana", "random", "Morning")
    platform.add("ben", "From before it was shared", ago=NOW)
    await admin(chat, "channel share")
    await start_core.stop()
    platform.add("ben", LINES[0], ago=NOW)
    platform.add("ben", LINES[1], ago=NOW, channel="random")
    core = await start_core()
    chat, platform = Chat(core), PlatformWithHistory(core, platform.messages)
    await core.connected("console")
    await chat.settle()
    assert await chat.kept("ben") == LINES[:1]
    assert platform.announced == []
    assert await hears(chat, model, "ravi", "lobby")


@both_databases
async def test_it_introduces_itself_once_where_it_can_post(chat, platform, start_core):
    general, random = (Place("console", "default", name, Access.OPEN) for name in ("general", "random"))
    platform.can_post = False
    await chat.core.joined(general, whole_space=True)
    platform.can_post = True
    for place in (general, random):
        await chat.core.joined(place, whole_space=True)
    (introduction,) = platform.announced
    assert "/memory pause" in introduction
    core = await start_core()
    platform = PlatformWithHistory(core)
    await core.joined(general, whole_space=True)
    assert platform.announced == []
    for _ in range(2):
        await core.joined(random)
    assert platform.announced == [introduction]
