"""A fact knows every message that told it, and erasure takes only what it should."""

import json

import pytest
from aiohttp import web

pytestmark = pytest.mark.both_databases

DOWN = {"error": {"message": "Down"}}


def finds(quote, text):
    return json.dumps({"facts": [{"quote": quote, "text": text}]})


@pytest.fixture
async def plain(start_chat):
    return await start_chat(CONFIDANT_MODEL=None)


async def say(chat, text, **more):
    await chat.send(user="ana", text=text, **more)
    await chat.settle()


async def test_a_fact_goes_only_with_the_last_message_that_told_it(plain):
    await say(plain, "I love quokkas", id="1", channel="general", access="open")
    await say(plain, "I really love quokkas!", id="2")
    await plain.send(user="ana", channel="general", delete="1")
    assert "I really love quokkas! (used only in DMs;" in (await plain.direct("ana", "/memory list")).reply
    await plain.send(user="ana", delete="2")
    assert await plain.kept("ana") == []


@pytest.mark.parametrize("command", ["/remember I love quokkas", "/memory edit 1 I love wombats"])
async def test_a_saved_or_edited_fact_outlives_its_message(plain, command):
    await say(plain, "I love quokkas. Nice wether.", id="1")
    await say(plain, command)
    (fact,) = await plain.facts("ana")
    await say(plain, "I lvoe quokkas. Nice weather.", edit="1")
    await plain.send(user="ana", delete="1")
    assert await plain.kept("ana") == [fact]


async def test_an_edit_keeps_the_facts_that_it_does_not_touch(plain):
    await say(plain, "I love quokkas. I live in Oslo.", id="1")
    before = (await plain.direct("ana", "/memory list")).reply
    await say(plain, "I love quokkas. I live in Bergen.", edit="1")
    after = (await plain.direct("ana", "/memory list")).reply
    assert next(line for line in before.splitlines() if "quokkas" in line) in after
    assert sorted(await plain.facts("ana")) == ["I live in Bergen.", "I love quokkas."]
    assert (await plain.direct("ana", "/memory history")).texts == []


async def test_a_repeat_after_narrowing_does_not_travel(plain):
    await say(plain, "I love quokkas", channel="general", access="open")
    await say(plain, "/memory edit 1 only in DMs")
    await say(plain, "I love quokkas", channel="general")
    assert (await plain.mention("ana", "random", "Quokkas?")).texts == []


async def test_a_forgotten_fact_is_not_learned_again_from_a_waiting_message(chat, model):
    model.learning_default = lambda request: finds("I work at Initech", "Works at Initech")
    await say(chat, "I work at Initech")
    await chat.direct("ana", "Well, I work at Initech")
    await chat.direct("ana", "Is the canteen at Initech open?")
    await chat.direct("ana", "/memory edit 1 forget")
    await chat.press("ana", "Forget")
    await chat.settle()
    assert await chat.kept("ana") == ["Is the canteen at Initech open?"]


async def test_a_retry_after_an_outage_changes_nothing_twice(chat, model):
    model.learning_default = lambda request: web.json_response(DOWN, status=404)
    for city in ("Oslo", "Bergen", "Oslo"):
        await say(chat, f"I live in {city}")
    assert await chat.facts("ana") == ["I live in Oslo", "I live in Bergen"]
    model.learning_default = lambda request: finds("I live in Bergen", "Lives in Bergen")
    await chat.settle()
    assert await chat.facts("ana") == ["I live in Oslo", "Lives in Bergen"]


async def test_what_was_said_later_wins_whatever_the_clock_said(chat, model):
    await say(chat, "/remember I live in Oslo", at="2999-01-01T00:00Z")
    proposed = {"quote": "I live in Turku now", "text": "Lives in Turku", "replaces": ["I live in Oslo"]}
    model.learning_script.append({"facts": [proposed]})
    await say(chat, "I live in Turku now", at="2020-01-01T00:00Z")
    assert await chat.facts("ana") == ["Lives in Turku"]


async def test_forget_matches_again_at_the_press(plain):
    await say(plain, "The quokka bites")
    await plain.direct("ana", "/forget quokka")
    await say(plain, "I love quokkas")
    await plain.press("ana", "Forget")
    assert await plain.kept("ana") == []


async def converse(chat, model):
    exchanges = [
        ("I hid the spare key under the flowerpot", "A classic spot."),
        ("How do tides work?", "The moon pulls the sea."),
        ("Where was it again?", "Under the flowerpot."),
        ("In other words?", "You concealed an extra door key beneath a plant pot."),
        ("And eclipses?", "One body shades another."),
    ]
    for number, (asked, answer) in enumerate(exchanges):
        model.say(answer)
        await chat.direct("ana", asked, id=str(number))


async def replies_left(chat):
    files = (await chat.direct("ana", "/memory export")).files
    return [one["text"] for one in json.loads(files[1]["text"])["messages"] if one["by"] == "bot"]


async def test_a_deletion_takes_only_its_answer_and_the_replies_that_repeat_it(chat, model):
    await converse(chat, model)
    await chat.send(user="ana", delete="0")
    assert await replies_left(chat) == ["The moon pulls the sea.", "One body shades another."]


@pytest.mark.parametrize(("button", "left"), [("Forget", 0), ("Forget narrowly", 2)])
async def test_forget_counts_the_replies_and_offers_the_narrow_way(chat, model, button, left):
    await converse(chat, model)
    preview = (await chat.direct("ana", "/forget flowerpot")).reply
    assert "Forget 1 message and 1 reply of mine?" in preview
    assert "also erases 4 replies" in preview
    await chat.press("ana", button)
    assert len(await replies_left(chat)) == left


async def test_the_full_way_follows_a_chain_through_a_reply_that_went_the_narrow_way(chat, model):
    await chat.mention("ana", "general", "/remember Owns a quokka")
    model.say("A quokka.", "Her quokka, I said.")
    await chat.mention("ana", "general", "Which pet?", id="1")
    await chat.mention("ben", "general", "Pardon?")
    await chat.send(user="ana", channel="general", delete="1")
    await chat.mention("ben", "general", "Hello")
    assert "quokka" in model.last_prompt
    await chat.forget("ana", "quokka")
    await chat.mention("ben", "general", "Hello")
    assert "quokka" not in model.last_prompt


async def test_two_messages_of_one_batch_both_told_the_fact(chat, model):
    model.learning_default = lambda request: finds("Quokkas rule", "Quokkas rule")
    for number in "12":
        await chat.direct("ana", "Quokkas rule", id=number)
    await chat.settle()
    await chat.send(user="ana", delete="2")
    assert await chat.facts("ana") == ["Quokkas rule"]


async def test_an_edit_that_changes_a_sentences_meaning_takes_its_fact(plain):
    await say(plain, "I love quokkas", id="1")
    await say(plain, "Do you think I love quokkas?", edit="1")
    assert await plain.facts("ana") == []
