import asyncio
import json

import pytest

from bot.events import Command
from memory.audience import Audience
from memory.lifecycle.selections import Everything
from memory.recall.profile import PROFILE_FACTS
from memory.recall.reader import Reader
from memory.records import Person, Place
from memory.store import jobs, memories

ANA = Person("console", "ana", "ana")
LOCKERS = [f"Locker {number} holds spare cables" for number in range(260)]


@pytest.fixture
async def chat(start_chat, model):
    chat = await start_chat(CONFIDANT_EMBEDDING_URL=model.url, CONFIDANT_EMBEDDING_MODEL="letters")
    rows = [{"text": text, "importance": 0.8} for text in ("Lives in Malmö", "Is 100% vegan", *LOCKERS)]
    await chat.direct("ana", f"/memory import {json.dumps(rows)}")
    await chat.press("ana", "Import")
    await chat.settle()
    return chat


@pytest.fixture
def read(chat, monkeypatch):
    """The ids of the rows that are read from now on."""
    ids, to_record = set(), memories.to_record
    monkeypatch.setattr(memories, "to_record", lambda row: ids.add(row.id) or to_record(row))
    return ids


@pytest.mark.both_databases
async def test_lists_read_a_page_and_only_scripts_get_every_fact(chat, read):
    async def run(text):
        return await chat.core.command(Command(person=ANA, place=Place.direct(ANA), text=text))

    page = await run("/memory list 27")
    assert page.text == "I know 262 facts about you (page 27 of 27):"
    assert [item.text for item in page.items] == LOCKERS[-2:]
    assert "262 facts, page 1 of 27" in (await run("/memory panel")).text
    assert (await run("/memory profile")).items
    for typed, numbers in (("MALMO", ["1"]), ("0%", ["2"]), ("locker 259", ["262", "259"]), ("_", [])):
        assert [value for _, value in await chat.core.suggest(ANA, "memory edit", typed)] == numbers
    assert await chat.core.suggest(Person("console", "bo", "bo"), "forget", "") == []
    assert len(read) < PROFILE_FACTS + 20
    assert len(await chat.facts("ana")) == 262


async def test_learning_reads_the_nearest_facts_that_may_be_heard(chat, model, read):
    def shown():
        return json.loads(model.learning_requests[-1]["messages"][-1]["content"])["known_facts"]

    await chat.direct("ana", "I left Malmö for Bergen")
    assert len(read) < 130  # The profile and a full prompt.
    read.clear()
    await chat.settle()
    assert "Lives in Malmö" in shown()
    assert len(read) < 100

    await chat.mention("ana", "general", "I miss Malmö")
    await chat.settle()
    assert shown() == []

    await chat.forget("ana", "Lives in Malmö")
    await chat.direct("ana", "I visited Malmö")
    await chat.settle()
    assert "Lives in Malmö" not in shown()


async def test_a_person_has_one_export_at_a_time(chat):
    *anas, bos = await asyncio.gather(
        *(chat.direct(user, "/memory export") for user in [*["ana"] * 30, "bo"])
    )
    assert sum(hasattr(answer, "files") for answer in anas) == 1
    assert sum("still working on your last export" in answer.reply for answer in anas) == 29
    assert bos.files
    assert (await chat.direct("ana", "/memory export")).files


@pytest.mark.both_databases
async def test_bulk_jobs_give_way_to_later_ones(core):
    async with core.services.database.write() as transaction:
        await jobs.enqueue_bulk(transaction, "example", range(100))
        await jobs.enqueue(transaction, "example", ["message"])
        assert [job.key for job in await jobs.lease(transaction, "example", 64)] == ["message"]
        assert len(await jobs.lease(transaction, "example", 64)) == jobs.IDLE_BATCH


async def test_forgetting_everything_stops_an_import_that_is_running(chat, monkeypatch):
    services, to_thread = chat.core.services, asyncio.to_thread
    bo = Person("console", "bo", "bo")

    async def forget_between_steps(*call):
        if await Reader(services.database, Audience(bo, Place.direct(bo))).fact_count():
            monkeypatch.setattr(asyncio, "to_thread", to_thread)
            await services.erasure.erase(Everything(bo))
        return await to_thread(*call)

    await chat.direct("bo", "/memory import " + "\n".join(LOCKERS))
    monkeypatch.setattr(asyncio, "to_thread", forget_between_steps)
    assert "Imported 250 facts" in (await chat.press("bo", "Import")).reply
    assert await chat.facts("bo") == []
