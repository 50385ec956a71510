"""What code itself says under an answer, and the notes and facts that a model saves."""

import pytest

from tests.chat import files_holding
from tests.standins.model import calling

NOW = "2036-03-05T14:00Z"


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (calling("set_reminder", when="2036-03-05T09:00", text="tea"), "which has passed"),
        (calling("set_reminder", when="soon", text="tea"), "No reminder was set"),
        (calling("set_reminder", text="tea"), "No reminder was set"),
        (calling("save_fact", quote="I am a pilot", text="Is a pilot"), "I could not save that"),
        (calling("save_note", text="Lunch is free"), "No note was saved"),
        (calling("order_pizza"), "something that I cannot do"),
    ],
)
async def test_a_failed_tool_is_reported_whatever_the_model_says(chat, model, call, told):
    model.say(call, "All set!")
    answer = await chat.mention("ana", "general", "Do it please", at=NOW)
    assert answer.reply.startswith("All set!\n✗ ")
    assert told in answer.reply
    assert "Undo" not in answer.buttons


async def test_a_call_that_the_model_mends_is_reported_only_as_done(chat, model):
    model.say(
        *(calling("set_reminder", when=when, text="tea") for when in ("soon", "2036-03-05T16:00")), "Ok."
    )
    assert (await chat.direct("ana", "Tea at four", at=NOW)).reply.startswith("Ok.\n✓ Reminder set")


async def test_an_answer_with_no_tool_is_left_as_it_is(chat, model):
    model.say(said := "I have forgotten the name of that film, and I deleted the file.")
    assert (await chat.direct("ana", "Write a sad line")).reply == said


async def test_each_change_has_its_own_undo(chat, model):
    model.say(calling("set_reminder", when="2036-03-05T16:00", text="tea"))
    model.say(calling("save_fact", quote="I keep bees", text="Keeps bees"), "Both done.")
    answer = await chat.direct("ana", "I keep bees. Tea at four.", at=NOW)
    assert answer.reply.splitlines()[-1].startswith("2. ✓ Remembered: Keeps bees")
    await chat.press("ana", "Undo 2")
    await chat.settle()
    assert await chat.facts("ana") == []
    assert "tea" in (await chat.direct("ana", "/memory reminders", at=NOW)).reply


async def test_undoing_a_saved_fact_brings_back_what_it_replaced(chat, model):
    await chat.direct("ana", "/remember Lives in Oslo")
    model.say(
        calling("save_fact", quote="I live in Bergen now", text="Lives in Bergen", replaces="Lives in Oslo")
    )
    assert "It replaces: Lives in Oslo" in (await chat.direct("ana", "I live in Bergen now")).reply
    await chat.press("ana", "Undo")
    await chat.settle()
    assert await chat.facts("ana") == ["Lives in Oslo"]


@pytest.mark.parametrize("replaces", ["", "I live in Storgata"])
async def test_a_report_in_a_channel_shows_nothing_from_a_dm(chat, model, replaces):
    await chat.direct("ana", "/remember I live in Storgata")
    model.say(calling("save_fact", quote="I live in Bergen now", text="I live in Bergen", replaces=replaces))
    reply = (await chat.mention("ana", "general", "I live in Bergen now")).reply
    assert "Remembered: I live in Bergen" in reply
    assert "Storgata" not in reply


async def test_a_note_is_saved_for_its_channel_and_can_be_undone(chat, model):
    model.say(calling("save_note", text="the gate code changes on Fridays"), "Kept.")
    answer = await chat.mention(
        "ana", "board", "For the team: the gate code changes on Fridays", "restricted"
    )
    assert "the gate code changes on Fridays" in answer.reply
    await chat.settle()
    await chat.mention("ben", "general", "When does the gate code change?")
    assert "Fridays" not in model.last_prompt
    assert "Fridays" in (await chat.mention("ben", "board", "/memory notes", "restricted")).reply
    await chat.press("ana", "Undo", channel="board", access="restricted")
    assert "Fridays" not in (await chat.mention("ben", "board", "/memory notes", "restricted")).reply


async def test_a_note_and_its_report_go_with_forget_all(chat, model, data_dir):
    model.say(calling("save_note", text="the quokka is fed at noon"), "Kept.")
    await chat.mention("ana", "general", "Note that the quokka is fed at noon")
    await chat.forget("ana", "all")
    await chat.settle()
    assert files_holding(data_dir, "quokka") == []


async def test_save_note_is_offered_only_for_a_message_in_a_channel(chat, model):
    await chat.mention("ana", "general", "Hello")
    await chat.direct("ana", "Hello")
    await chat.mention("ana", "general", "/ask Hello again")
    offered = [[tool["function"]["name"] for tool in request["tools"]] for request in model.requests]
    assert ["save_note" in names for names in offered] == [True, False, False]


async def test_with_no_model_the_answer_names_the_commands(start_chat):
    chat = await start_chat(CONFIDANT_MODEL=None)
    assert "/memory remind" in (await chat.direct("ana", "Remind me at nine to stretch")).reply
    assert "no reminders" in (await chat.direct("ana", "/memory reminders")).reply
