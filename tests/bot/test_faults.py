import asyncio
import sqlite3

import pytest
from aiohttp import web
from sqlalchemy import column, text

from bot.features.sync import changes
from memory.errors import IndexUnavailableError
from memory.index.edge import EdgeIndex
from memory.index.indexer import Indexer
from memory.store import jobs
from tests import services
from tests.standins.model import Gate


async def test_a_full_disk_is_named_loses_nothing_and_passes_by_itself(chat):
    async def limit_pages(pages):
        async with chat.core.services.database.write(concurrent=True) as transaction:
            await transaction.fetch(text(f"PRAGMA max_page_count = {pages}").columns(column("pages")))

    await chat.direct("ana", "/remember Owns a quokka")
    await limit_pages(1)
    assert "the disk is full" in (await chat.direct("ana", "word " * 8000)).reply
    await limit_pages(10**6)
    assert (await chat.direct("ana", "word " * 8000)).reply == "Noted."
    assert await chat.facts("ana") == ["Owns a quokka"]


async def test_a_database_restart_is_named_and_a_deletion_waits_for_it(
    start_chat, start_core, postgres, monkeypatch
):
    monkeypatch.setattr(changes, "LONGEST_WAIT_SECONDS", 0.05)
    async with services.Cable(postgres) as cable:
        chat = await start_chat(CONFIDANT_DATABASE_URL=cable.url)
        await chat.direct("ana", "The quokka bites", id="1")
        cable.pull()
        deleting = asyncio.create_task(chat.send(user="ana", delete="1"))
        assert "the database is not answering" in (await chat.direct("ben", "Hello")).reply
        assert not deleting.done()
        cable.plugged = True
        await deleting
        assert (await chat.direct("ben", "Hello")).reply == "Noted."
        assert await chat.kept("ana") == []
        await start_core.stop()


@pytest.mark.both_databases
async def test_with_the_index_down_it_answers_from_profile_and_recent_turns_and_catches_up(
    chat, model, monkeypatch
):
    async def down(*_, **__):
        raise IndexUnavailableError

    with monkeypatch.context() as outage:
        outage.setattr(EdgeIndex, "put", down)
        outage.setattr(EdgeIndex, "search", down)
        await chat.direct("ana", "/remember Owns a quokka")
        await chat.direct("ana", "The wombat sleeps")
        await chat.direct("ana", "Which animals are there?")
        assert "quokka" in model.last_prompt
        assert "wombat" in model.last_prompt
        assert "index is not answering" in (await chat.direct("ana", "/memory search wombat")).reply
        for _ in range(jobs.MAX_ATTEMPTS + 1):
            await chat.settle()
    await chat.settle()
    assert (await chat.direct("ana", "/memory search wombat")).texts[0] == "The wombat sleeps"


async def test_learning_outlasts_a_long_model_outage(chat, model):
    model.learning_default = lambda _: web.json_response({}, status=503, headers={"x-should-retry": "false"})
    await chat.direct("ana", "Now that I work at Globex what do I wear?")  # The classifier keeps no question.
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        await chat.settle()
    model.learning_script.append({"facts": [{"text": "Works at Globex", "quote": "I work at Globex"}]})
    await chat.settle()
    assert await chat.facts("ana") == ["Works at Globex"]


@pytest.mark.both_databases
async def test_a_job_that_keeps_failing_is_set_aside_alone_and_can_be_retried(
    start_chat, monkeypatch, command
):
    broken, sync = {"1"}, Indexer.sync

    async def picky(indexer, keys):
        if broken.intersection(keys):
            raise sqlite3.DataError("The quokka bites")
        await sync(indexer, keys)

    monkeypatch.setattr(Indexer, "sync", picky)
    chat = await start_chat(CONFIDANT_MODEL=None)
    await chat.direct("ana", "The quokka bites")
    await chat.direct("ana", "The wombat sleeps", thread="apart")
    for _ in range(jobs.MAX_ATTEMPTS):
        await chat.settle()
    broken.clear()
    await chat.settle()
    assert (await chat.direct("ana", "/memory search animals")).texts == ["The wombat sleeps"]
    listing = await command("jobs")
    assert "Set aside after DataError: index 1" in listing
    assert "quokka" not in listing
    assert "Queued 1 job again" in await command("jobs", "--retry")
    await chat.settle()
    assert len((await chat.direct("ana", "/memory search animals")).texts) == 2


async def test_under_overload_people_are_told_to_try_again_and_can_still_forget(start_chat, model):
    chat, gate = await start_chat(CONFIDANT_MAX_PENDING="1"), Gate()
    await chat.direct("ben", "/remember Owns a quokka")
    model.say([gate, "At last."])
    waiting = asyncio.create_task(chat.direct("ana", "Hello"))
    await gate.reached.wait()
    for words in ("Hello", "/ask Hello"):
        assert "try again" in (await chat.direct("ben", words)).reply
    assert "Forgotten" in (await chat.forget("ben", "quokka")).reply
    gate.open()
    assert (await waiting).reply == "At last."
    assert (await chat.direct("ben", "Hello")).reply == "Noted."


async def test_redis_carries_limits_and_the_cache_between_processes_and_holds_no_text(
    start_chat, model, redis
):
    settings = {
        "REDIS_URL": redis.url,
        "CONFIDANT_RATE_LIMIT": "2/hour",
        "CONFIDANT_REPLY_CACHE_SECONDS": "600",
    }
    model.say("The quokka bites.")
    for _ in range(2):
        assert (
            await (await start_chat(**settings)).direct(redis.user, "What bites?")
        ).reply == "The quokka bites."
    assert len(model.requests) == 1
    assert "rate limit" in (await (await start_chat(**settings)).direct(redis.user, "What bites?")).reply
    held = [key + (await redis.client.dump(key) or b"") for key in await redis.client.keys("confidant:*")]
    assert held
    assert not [entry for entry in held if b"bites" in entry]


async def test_a_forget_holds_through_a_redis_outage(start_chat, model, redis, monkeypatch):
    monkeypatch.setattr("bot.policy.redis.REST_SECONDS", 0)
    async with services.Cable(redis.url) as cable:
        chat = await start_chat(
            REDIS_URL=cable.url, CONFIDANT_RATE_LIMIT="99/hour", CONFIDANT_REPLY_CACHE_SECONDS="600"
        )
        await chat.direct(redis.user, "/remember Owns a quokka")
        model.say("A quokka.")
        await chat.direct(redis.user, "What do I own?")
        cable.pull()
        assert (await chat.direct("ben", "Hello")).reply == "Noted."
        await chat.forget(redis.user, "quokka")
        cable.plugged = True
        assert (await chat.direct(redis.user, "What do I own?")).reply == "Noted."
