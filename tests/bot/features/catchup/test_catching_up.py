"""Periods and threads that are read whole, the search tool, and answers that can be checked."""

import asyncio
import json

import pytest

from adapters.console.outlet import Answer
from bot.events import Command, Message
from memory.records import Access, Person, Place
from tests.standins.model import Gate, calling

FRIDAY = "2026-03-06T09:00Z"
NEWS = [f"Parcel {number} has arrived" for number in range(20)]


async def fill(chat, lines=NEWS):
    await chat.mention("boss", "general", "/confidant channel listen", admin=True)
    await chat.chatter("ben", "general", "An old matter", at="2026-01-14T09:00Z")
    await chat.chatter("ben", "board", "A board matter", access="restricted", at="2026-03-03T09:00Z")
    for number, line in enumerate(lines):
        await chat.chatter(
            "ben", "general", line, id=str(number), at=f"2026-03-0{2 + number * 4 // len(lines)}T09:00Z"
        )


@pytest.mark.parametrize(
    "asked", ["/memory catchup 5d", "/memory catchup since Monday", "/memory catchup", "What's new?"]
)
async def test_a_period_is_read_whole_and_nothing_else(chat, model, asked):
    await fill(chat)
    if not asked.startswith("/"):
        model.say(calling("catch_up", since="2026-03-02"))
    answer = await chat.mention("ana", "general", asked, at=FRIDAY)
    period = model.last_prompt.partition("in that period")[2]
    assert all(line in period for line in NEWS)
    assert "old matter" not in period
    assert "board matter" not in model.last_prompt
    assert "This covers 20 messages, from 2026-03-02 09:00" in answer.reply
    assert answer.private == asked.startswith("/")


async def test_a_period_ends_with_its_last_day(chat, model):
    await fill(chat)
    model.say(calling("catch_up", since="2026-03-03", until="2026-03-03"))
    await chat.mention("ana", "general", "What about Tuesday?", at=FRIDAY)
    period = model.last_prompt.partition("in that period")[2]
    assert [line for line in NEWS if line in period] == NEWS[5:10]


async def test_only_the_model_decides_that_a_message_asks_for_one(chat, model):
    await fill(chat)
    assert (await chat.mention("ana", "general", "Catch me up on this week", at=FRIDAY)).reply == "Noted."


async def test_an_ambiguous_day_gets_a_button_for_each_reading(chat, model):
    await fill(chat)
    asked = await chat.mention("ana", "general", "/memory catchup 01/03/2026", at=FRIDAY)
    assert (asked.buttons, model.requests) == (["Choose 1", "Choose 2"], [])
    reply = (await chat.press("ana", "Choose 1", channel="general", access="open", at=FRIDAY)).reply
    assert "This covers 2" in reply


@pytest.mark.parametrize(("named", "is_read"), [("#news", True), ("board", False), ("general", False)])
async def test_naming_a_channel_reads_it_only_if_it_is_shared(chat, model, named, is_read):
    await fill(chat)
    await chat.mention("boss", "news", "/confidant channel share", admin=True, at="2026-03-01T09:00Z")
    await chat.chatter("ben", "news", "The lift is mended", at="2026-03-03T09:00Z")
    model.say(calling("catch_up", channels=[named], since="2026-03-01"))
    reply = (await chat.mention("ana", "random", "And over there?", at=FRIDAY)).reply
    result = model.requests[-1]["messages"][-1]["content"]
    assert ("The lift is mended" in result, "I can read only this channel" in reply) == (is_read, not is_read)
    assert "Parcel" not in model.last_prompt
    assert "board matter" not in model.last_prompt


async def test_with_no_model_the_lines_are_listed_and_a_channel_that_keeps_little_says_so(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    await chat.chatter("ben", "general", "The build is red")
    reply = (await chat.mention("ana", "general", "/memory catchup")).reply
    assert "ben: The build is red" in reply
    assert "/confidant channel listen" in reply
    assert "5d" in (await chat.mention("ana", "general", "/memory catchup blorp")).reply


async def test_a_catch_up_is_erased_with_what_it_repeats(chat, model):
    await fill(chat, [*NEWS, "The quokka escaped"])
    model.say(calling("catch_up"), "The quokka escaped.")
    await chat.mention("ana", "general", "Catch me up", at=FRIDAY)
    await chat.send(user="ben", channel="general", delete="20")
    await chat.mention("ana", "general", "Go on", at=FRIDAY)
    assert "quokka" not in model.last_prompt


async def test_a_long_period_is_summarised_in_stages_and_holds_nobody_up(start_chat, model):
    chat = await start_chat(CONFIDANT_PROMPT_TOKENS="1500", CONFIDANT_LEARNING_MODEL="learn")
    lines = [f"Parcel {number} has arrived, " + "and so on " * 8 for number in range(45)]
    await fill(chat, lines)
    gate = Gate()
    model.say(calling("catch_up"))
    model.learning_script.append((gate, "The first parcels came."))
    catching_up = asyncio.create_task(chat.mention("ana", "general", "Catch me up", at=FRIDAY))
    await gate.reached.wait()
    assert (await chat.mention("cho", "general", "Hello")).reply == "Noted."
    gate.open()
    assert "45 messages" in (await catching_up).reply
    assert all(line.strip() in json.dumps(model.learning_requests) for line in lines)
    assert "The first parcels came." in model.last_prompt


async def test_a_long_command_shows_its_progress(start_chat):
    chat, shown = await start_chat(CONFIDANT_PROMPT_TOKENS="1500"), []
    for number in range(30):
        await chat.chatter("ben", "general", f"Parcel {number} " + "and so on " * 10)

    async def progress(text):
        shown.append(text)

    place = Place("console", "default", "general", Access.OPEN)
    await chat.core.command(
        Command(person=Person("console", "ana"), place=place, text="/memory catchup", progress=progress)
    )
    assert shown[0].startswith("Reading 30 messages: part 1 of")


async def test_a_thread_is_read_from_its_first_message(chat, model):
    await chat.mention("boss", "general", "/confidant channel listen", admin=True)
    await chat.chatter("ben", "general", "Shall we split the monolith?", id="root")
    for number in range(70):
        await chat.chatter("ben", "general", f"Point {number}.", thread="root")
    model.say(calling("catch_up"))
    await chat.mention("ana", "general", "Please sum up this thread", thread="root")
    assert all(line in model.last_prompt for line in ["monolith", *(f"Point {n}." for n in range(70))])


async def test_what_the_search_tool_finds_keeps_to_its_period_and_audience_and_enters_the_receipt(
    chat, model
):
    await chat.direct("ana", "The spare key is in the shed", at="2024-01-01T09:00Z")
    await chat.direct("ana", "The spare key is under the gnome", id="1", at="2025-01-01T09:00Z")
    await chat.direct("ana", "/memory new")
    await chat.settle()
    model.say(
        calling("search_memory", query="spare key"),
        "No idea.",
        calling("search_memory", query="spare key", since="2025-01-01"),
        "Under the gnome.",
    )
    await chat.mention("ana", "general", "thanks")
    assert "spare key is" not in model.last_prompt
    await chat.direct("ana", "thanks")
    assert "gnome" in model.last_prompt
    assert "shed" not in model.last_prompt
    assert "The spare key is under the gnome" in (await chat.direct("ana", "/memory why")).texts
    await chat.send(user="ana", delete="1")
    await chat.direct("ana", "thanks")
    assert "gnome" not in model.last_prompt


async def test_ask_sees_its_channel_and_its_answer_goes_with_its_source(chat, model):
    await chat.chatter("ben", "general", "Checkout is down, rolling back", id="1")
    model.say("Ben is rolling back.")
    await chat.mention("ana", "general", "/ask what is wrong?")
    assert "Checkout is down" in model.last_prompt
    await chat.send(user="ben", channel="general", delete="1")
    await chat.direct("ana", "Again?")
    assert "what is wrong?" in model.last_prompt
    assert "rolling" not in model.last_prompt


async def test_older_turns_are_dated_and_namesakes_told_apart(chat, model):
    await chat.mention("u1", "general", "My exam is tomorrow", name="Sam", at="2026-03-05T10:00Z")
    await chat.mention("u2", "general", "Hello", name="sam", at=FRIDAY)
    assert '(2026-03-05) Sam (2): "My exam is tomorrow"' in model.last_prompt
    assert model.last_prompt.endswith("sam: Hello")


async def test_only_labels_from_the_prompt_become_links(chat, model):
    place, ana = Place("console", "default", "general", Access.OPEN), Person("console", "ana")
    said = Message(
        person=ana,
        place=place,
        id="1",
        text="The vendor is Acme",
        addressed=True,
        link="https://chat.example/1",
    )
    await chat.core.converse(said, Answer())
    await chat.settle()
    model.say("Acme [m1], surely [m7]. See `rows[m1]`.")
    reply = (await chat.mention("ana", "random", "Who is the vendor?")).reply
    assert reply == "Acme [source](https://chat.example/1), surely. See `rows[m1]`."
