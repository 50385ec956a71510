"""A paused person's last turns are held for their follow-ups, and never stored."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from bot.llm.tokens import estimate_tokens
from memory.lifecycle.echoes import EchoFinder
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.selections import Everything
from memory.records import Access, Person, Place
from memory.store import schema
from tests.chat import files_holding
from tests.standins.model import Gate

HERE = {"channel": "general", "access": "open"}
ANA = {"user": "ana", **HERE}
ADMIN = {"user": "root", "admin": True, **HERE}


async def confide(chat, model):
    await chat.direct("ana", "/memory pause")
    model.say("Try the wombat ointment.")
    return await chat.send(**ANA, text="I have a quokka rash", id="told")


async def follow_up(chat, model, **more):
    await chat.send(**{**ANA, "text": "And how often?", **more})
    return model.last_prompt


async def test_a_paused_person_can_follow_up_and_nothing_is_kept(start_chat, model, data_dir, redis, caplog):
    caplog.set_level(logging.INFO)
    chat = await start_chat(REDIS_URL=redis.url, CONFIDANT_REPLY_CACHE_SECONDS="600")
    await confide(chat, model)
    prompt = await follow_up(chat, model)
    assert 0 < prompt.index("quokka") < prompt.index("wombat")
    await chat.settle()
    shared = [await redis.client.dump(key) or b"" for key in await redis.client.keys("confidant:*")]
    for word in ("quokka", "wombat"):
        assert not files_holding(data_dir, word)
        assert word not in caplog.text
        assert word.encode() not in b"".join(shared)


@pytest.mark.parametrize(
    "other",
    [{"user": "ben"}, {"channel": "random"}, {"thread": "aside"}, {"access": "external"}],
    ids=str,
)
async def test_held_turns_serve_only_that_person_place_and_era(chat, model, other):
    await confide(chat, model)
    prompt = await follow_up(chat, model, **other)
    assert "quokka" not in prompt and "wombat" not in prompt


async def test_a_follow_up_in_the_thread_needs_no_mention(chat, model):
    await confide(chat, model)
    assert "wombat" in await follow_up(chat, model, thread="told", addressed=False)


@pytest.mark.parametrize(
    "lines",
    [
        [{**ANA, "delete": "told"}],
        [{**ANA, "edit": "told", "text": "I have a rash"}],
        [{**ANA, "text": "/forget QUOKKA"}],
        [{**ANA, "text": "forget that"}],
        [{**ANA, "text": "/forget all"}, {**ANA, "press": "Forget"}],
        [{**ANA, "text": "/memory new"}],
        [{**ANA, "text": "/memory resume"}, {**ANA, "text": "/memory pause"}],
        [{**ADMIN, "text": "/confidant purge quokka"}],
        [{**ADMIN, "text": "Hello"}, {**ADMIN, "text": "/confidant purge"}, {**ADMIN, "press": "Erase"}],
        [{**ADMIN, "text": "/confidant erase @ana"}],
    ],
    ids=lambda lines: " ".join(line.get("text", "") for line in lines),
)
async def test_held_turns_go_with_an_erasure_and_so_do_later_replies(chat, model, lines):
    await confide(chat, model)
    model.say("Twice a day, for a quokka rash.")
    assert "quokka" in await follow_up(chat, model)
    for line in lines:
        await chat.send(**line)
    prompt = await follow_up(chat, model)
    assert "quokka" not in prompt and "wombat" not in prompt


async def test_an_unrelated_erasure_leaves_held_turns(chat, model):
    await confide(chat, model)
    await chat.send(**ANA, text="/forget giraffe")
    await chat.send(**HERE, user="ben", text="/forget quokka")
    assert "wombat" in await follow_up(chat, model)


async def test_a_held_reply_goes_when_its_post_is_deleted(chat, model):
    answer = await confide(chat, model)
    await chat.send(**ANA, delete=answer.reply_id)
    assert "wombat" not in await follow_up(chat, model)


async def test_held_turns_go_with_their_channel(chat, model):
    await confide(chat, model)
    await chat.core.changes.place_deleted(Place("console", "default", "general", Access.OPEN))
    assert "quokka" not in await follow_up(chat, model)


async def test_held_turns_go_when_another_process_erases_the_person(chat, model):
    await chat.send(**ANA, text="Hello")
    [said] = await chat.core.services.database.fetch(
        select(schema.memories.c.owner).where(schema.memories.c.owner.is_not(None))
    )
    await confide(chat, model)
    database = chat.core.services.database
    await Erasure(database, EchoFinder(database, embedder=None)).erase(
        Everything(Person.from_key(said.owner))
    )
    assert "quokka" not in await follow_up(chat, model)


@pytest.mark.parametrize(
    "lines",
    [
        [{"text": "/forget bees"}, {"press": "Forget"}],
        [{"text": "/memory edit 1 only in DMs"}],
    ],
    ids=["erased", "narrowed"],
)
async def test_a_held_reply_goes_with_a_fact_that_its_prompt_held(chat, model, lines):
    await chat.send(**ANA, text="/remember Keeps bees")
    await confide(chat, model)
    assert "wombat" in await follow_up(chat, model)
    for line in lines:
        await chat.send(user="ana", **line)
    prompt = await follow_up(chat, model)
    assert "quokka" in prompt
    assert "wombat" not in prompt


async def test_an_answer_is_begun_again_if_a_held_turn_is_deleted_meanwhile(chat, model):
    await confide(chat, model)
    model.say([gate := Gate(), "About that quokka rash."])
    asking = asyncio.create_task(chat.send(**ANA, text="And how often?"))
    await gate.reached.wait()
    await chat.send(**ANA, delete="told")
    gate.open()
    assert (await asking).reply == "Noted."
    assert "quokka" not in await follow_up(chat, model)


async def test_held_turns_last_until_half_an_hour_of_quiet(chat, model):
    await confide(chat, model)
    for minutes, is_held in ((29, True), (58, True), (89, False)):
        at = datetime.now(UTC) + timedelta(minutes=minutes)
        assert ("quokka" in await follow_up(chat, model, at=at.isoformat())) is is_held


async def test_only_the_last_few_turns_are_held_and_they_keep_to_the_prompts_budget(start_chat, model):
    chat = await start_chat(CONFIDANT_PROMPT_TOKENS="1500")
    await confide(chat, model)
    assert ["quokka" in await follow_up(chat, model) for _ in range(5)] == [True] * 4 + [False]
    for number in range(5):
        prompt = await follow_up(chat, model, text=f"{number} " + "green tea " * 300)
    assert estimate_tokens(prompt) <= 1500
