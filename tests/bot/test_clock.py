import time
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from memory.store import jobs
from memory.store.schema import memories, offers

DAY = 86400
FUTURE = "2099-01-01T00:00:00Z"


@pytest.fixture
def set_clock_back(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() - seconds)


async def test_a_rate_limit_does_not_outlast_its_window(start_chat, set_clock_back):
    chat = await start_chat(CONFIDANT_RATE_LIMIT="1/minute")
    await chat.direct("ana", "One")
    set_clock_back(DAY)
    assert (await chat.direct("ana", "Two")).reply == "Noted."
    assert "rate limit" in (await chat.direct("ana", "Three")).reply


@pytest.mark.both_databases
@pytest.mark.parametrize("restart", [False, True])
async def test_jobs_and_buttons_move_back_with_the_clock(start_chat, start_core, set_clock_back, restart):
    chat = await start_chat()
    await chat.settle()
    await chat.direct("ana", "/remember Keeps bees")
    await chat.direct("ana", "I live in Oslo")
    if restart:
        await start_core.stop()
    set_clock_back(30 * DAY)
    if restart:
        chat = await start_chat()
    await chat.core.services.worker.follow_clock()
    database = chat.core.services.database
    assert -600 < await jobs.seconds_until(database, jobs.LEARN) <= 601
    (expiry, *_), *_ = await database.fetch(select(offers.c.expires_at))
    assert DAY - 600 < expiry - time.time() <= DAY + 1


async def test_an_edit_dated_in_the_future_blocks_no_later_edit(chat):
    await chat.direct("ana", "Lunch is at one", id="m")
    await chat.direct("ana", "Lunch is at two", edit="m", at=FUTURE)
    await chat.direct("ana", "Lunch is at three", edit="m")
    assert await chat.kept("ana") == ["Lunch is at three"]


@pytest.mark.both_databases
async def test_context_dated_in_the_future_lasts_a_day(chat, model):
    await chat.chatter("bo", "general", "The lift is broken", at=FUTURE)
    await chat.mention("ana", "general", "Any news?", at=(datetime.now(UTC) + timedelta(days=2)).isoformat())
    assert "lift" not in model.last_prompt
    await chat.settle()
    (row,) = await chat.core.services.database.fetch(
        select(memories.c.at).where(memories.c.role == "context")
    )
    assert row.at <= time.time()
