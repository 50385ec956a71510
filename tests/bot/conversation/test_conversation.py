import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from bot.conversation.prompt import estimate_tokens
from tests.standins.model import Gate

pytestmark = pytest.mark.both_databases


async def test_the_prompt_holds_persona_date_profile_memories_and_recent_turns(start_chat, model):
    chat = await start_chat(
        CONFIDANT_PERSONA="You are a laconic butler.",
        CONFIDANT_TIMEZONE="Asia/Tokyo",
        CONFIDANT_LEARNING="off",
    )
    await chat.mention("ana", "general", "/remember Cannot eat gluten", name="Ana")
    await chat.mention("ana", "random", "The bakery Kornblume is great", name="Ana", at="2024-03-01T09:00Z")
    await chat.settle()
    await chat.chatter("ben", "general", "I'm hungry", name="Benedikt", at="2024-06-01T19:30Z")
    answer = await chat.mention(
        "ana", "general", "Which bakery is great?", name="Ana", at="2024-06-01T20:00Z"
    )

    def line_with(words):
        return next(line for line in model.last_prompt.splitlines() if words in line)

    assert model.last_prompt.startswith("You are a laconic butler.")
    assert "2024-06-02 05:00" in model.last_prompt
    assert "Cannot eat gluten" in model.last_prompt
    assert "2024-03-01" in line_with("Kornblume")
    assert "Ana" in line_with("Kornblume")
    assert "Benedikt" in line_with("I'm hungry")
    assert model.last_prompt.endswith("Which bakery is great?")
    assert {"Cannot eat gluten", "The bakery Kornblume is great"} <= set(answer.texts)
    assert not answer.private


async def test_the_prompt_holds_the_last_ten_turns_of_this_conversation_in_order(chat, model):
    for number in range(12):
        await chat.chatter("ben", "general", f"line-{number:02}")
    await chat.chatter("ben", "general", "an aside", thread="elsewhere")
    await chat.mention("ana", "general", "Hello")
    positions = [model.last_prompt.find(f"line-{number:02}") for number in range(12)]
    assert positions[:2] == [-1, -1]
    assert positions[2] > 0 and positions == sorted(positions)
    assert "an aside" not in model.last_prompt


async def test_the_prompt_keeps_to_its_budget_and_names_only_the_memories_that_fitted(start_chat, model):
    chat = await start_chat(CONFIDANT_PROMPT_TOKENS="1500")
    for number in range(8):
        await chat.direct("ana", f"/remember tea-{number} " + "green tea " * 150)
        await chat.direct("ana", f"chat-{number} " + "black tea " * 150)
    await chat.settle()
    answer = await chat.direct("ana", "Some tea. " * 2000 + "Which one?")
    assert estimate_tokens(model.last_prompt) <= 1500
    assert model.last_prompt.endswith("Which one?")
    assert answer.texts
    assert all(text[:7] in model.last_prompt for text in answer.texts)


async def test_a_reply_brings_along_its_parent_from_the_same_channel_only(chat, model):
    await chat.chatter("ben", "general", "The launch is on Thursday", id="launch")
    for number in range(11):
        await chat.chatter("cy", "general", f"line {number}")
    await chat.mention("ana", "random", "Is that so?", reply_to="launch")
    assert "The launch" not in model.last_prompt
    await chat.mention("ana", "general", "Is that so?", reply_to="launch")
    assert "The launch is on Thursday" in model.last_prompt


async def test_a_reply_to_the_bot_and_a_follow_up_in_a_thread_need_no_mention(chat):
    first = await chat.mention("ana", "general", "Name a river", id="root")
    assert (await chat.chatter("ben", "general", "And a lake?", reply_to=first.reply_id)).reply
    assert (await chat.chatter("ana", "general", "A longer one", thread="root")).reply
    assert (await chat.chatter("cy", "general", "Just watching", thread="root")).reply is None


async def test_a_conversation_is_answered_in_order_and_holds_up_no_other(chat, model):
    model.say([gate := Gate(), "The Danube."])
    first = asyncio.create_task(chat.mention("ana", "general", "Name a river"))
    await gate.reached.wait()
    second = asyncio.create_task(chat.mention("ben", "general", "How long is it?"))

    assert (await chat.direct("ana", "Hello")).reply
    assert (await chat.mention("ana", "random", "Hello")).reply
    assert (await chat.mention("ana", "general", "Hello", thread="aside")).reply
    assert not first.done()
    assert not second.done()

    gate.open()
    assert (await first).reply.startswith("The Danube.")
    await second
    assert model.last_prompt.endswith("How long is it?")
    assert "The Danube." in model.last_prompt


async def test_chatter_is_not_answered_nor_searchable_and_only_the_last_fifty_are_kept(chat, model):
    for number in range(53):
        assert (await chat.chatter("ben", "general", f"giraffe {number}")).reply is None
    await chat.settle()
    assert not model.requests
    assert (await chat.mention("ben", "general", "/memory search giraffe")).texts == []
    kept = (await chat.direct("ben", "/forget giraffe")).texts
    assert set(kept) == {f"giraffe {number}" for number in range(3, 53)}


async def test_chatter_lasts_a_day_at_most(chat, model):
    at = datetime.now(UTC) - timedelta(hours=25)
    await chat.chatter("ben", "general", "giraffe", at=at.isoformat())
    await chat.mention("ana", "general", "What did I miss?")
    assert "giraffe" not in model.last_prompt
    await chat.settle()
    assert (await chat.direct("ben", "/forget giraffe")).texts == []


async def test_the_rate_limit_is_for_each_person_and_does_not_count_chatter(start_chat, model):
    chat = await start_chat(CONFIDANT_RATE_LIMIT="2/hour")
    await chat.chatter("ana", "general", "Morning, all")
    await chat.direct("ana", "One")
    await chat.mention("ana", "general", "Two")
    assert "rate limit" in (await chat.direct("ana", "Three")).reply
    assert len(model.requests) == 2
    assert (await chat.direct("ben", "One")).reply.startswith("Noted.")
    assert "Forget" in (await chat.direct("ana", "/forget all")).buttons


async def test_a_repeated_delivery_is_answered_once_even_after_a_restart(start_chat, model):
    chat = await start_chat()
    twins = await asyncio.gather(*(chat.mention("ana", "general", "Hello", id="1") for _ in range(3)))
    assert sum(answer.reply is not None for answer in twins) == 1
    chat = await start_chat()
    assert (await chat.mention("ana", "general", "Hello", id="1")).reply is None
    assert len(model.requests) == 1
    assert (await chat.mention("ana", "random", "Hello", id="1")).reply


async def test_with_no_model_saved_facts_outlast_a_restart_and_reach_only_their_owner(start_chat, model):
    chat = await start_chat(CONFIDANT_MODEL=None)
    await chat.direct("ana", "/remember Prefers Scala over Java")
    await chat.direct("ana", "/remember Works in the Berlin office")
    chat = await start_chat(CONFIDANT_MODEL=None)
    own, other = [(await chat.direct(user, "What do I like?")).reply for user in ("ana", "ben")]
    assert "Scala" in own
    assert "no model is set" in own.lower()
    assert "Scala" not in other
    assert "Berlin" not in other
    assert not model.requests


async def test_with_no_model_the_answer_lists_matches_and_is_not_itself_searchable(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    await chat.direct("ana", "My cat is called Miso")
    await chat.settle()
    assert "Miso" in (await chat.direct("ana", "What is my cat called?")).reply
    await chat.settle()
    found = (await chat.direct("ana", "/memory search cat called Miso")).texts
    assert {text for text in found if "Miso" in text} == {"My cat is called Miso"}


@pytest.mark.parametrize("text", ["", " \n"])
async def test_an_empty_message_is_answered_without_the_model(chat, model, text):
    assert "/memory help" in (await chat.direct("ana", text)).reply
    assert (await chat.chatter("ana", "general", text)).reply is None
    assert not model.requests


@pytest.mark.parametrize(
    "text", ["🎉👩‍👩‍👧", "tea " * 9999 + "cups", "茶" * 40_000], ids=["emoji", "long", "long-unbroken"]
)
async def test_any_message_is_answered_and_kept_whole(chat, model, text):
    assert (await chat.direct("ana", text)).reply.startswith("Noted.")
    assert model.last_prompt.endswith(text[-20:])
    await chat.settle()
    assert text in (await chat.direct("ana", f"/memory search {text[:7]}")).texts
