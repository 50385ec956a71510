import pytest

from bot.core import COMMANDS
from memory.kinds import facts

pytestmark = pytest.mark.both_databases


async def test_remember_saves_one_fact_privately_and_says_where_it_will_be_used(chat, model):
    answer = await chat.mention("ana", "leads", "/remember Prefers green tea", "restricted")
    assert answer.private
    assert "#leads" in answer.reply
    assert {"Only in DMs", "Everywhere"} <= set(answer.buttons)
    await chat.mention("ana", "leads", "/remember Prefers green tea", "restricted")
    assert await chat.facts("ana") == ["Prefers green tea"]
    assert await chat.facts("ben") == []
    assert not model.requests


async def test_commands_and_their_output_are_not_turns(chat, model):
    await chat.mention("ana", "general", "/remember Prefers oolong")
    await chat.mention("ana", "general", "/memory search oolong")
    await chat.settle()
    await chat.mention("ben", "general", "Which tea does Ana prefer?")
    assert "oolong" not in model.last_prompt


async def test_forget_previews_and_erases_only_once_confirmed(chat, model):
    model.repeat_prompts()
    await chat.direct("ana", "/remember Interviewing at Initech")
    await chat.direct("ana", "/remember Plays the cello")
    await chat.direct("ana", "Initech called about interviewing")
    await chat.direct("ben", "/remember Also interviewing at Initech")
    preview = await chat.direct("ana", "/forget INITECH interviewing")
    assert {"Interviewing at Initech", "Initech called about interviewing"} <= set(preview.texts)
    assert {"Forget", "Cancel"} <= set(preview.buttons)
    await chat.press("ana", "Cancel")
    assert "nothing changed" in (await chat.press("ana", "Forget")).reply
    assert "Interviewing at Initech" in await chat.facts("ana")

    await chat.direct("ana", "/forget INITECH interviewing")
    await chat.press("ana", "Forget")
    await chat.direct("ana", "Where am I interviewing?")
    assert "Initech" not in model.last_prompt
    assert await chat.facts("ana") == ["Plays the cello"]
    assert await chat.facts("ben") == ["Also interviewing at Initech"]


async def test_forget_offers_the_closest_when_nothing_has_the_words(chat):
    await chat.direct("ana", "/remember Has a dog called Rex")
    assert (await chat.direct("ana", "/forget my puppy")).texts == ["Has a dog called Rex"]
    assert await chat.facts("ana") == ["Has a dog called Rex"]
    await chat.direct("ana", "/forget my puppy")
    await chat.press("ana", "Forget 1")
    assert await chat.facts("ana") == []


async def test_forget_all_takes_all_of_one_person_and_a_redelivery_brings_nothing_back(chat, model):
    await chat.direct("ana", "/remember Plays the cello")
    await chat.mention("ana", "general", "My cello is Italian", id="1")
    await chat.direct("ben", "/remember Plays the oboe")
    await chat.direct("ana", "/forget all")
    assert await chat.facts("ana") == ["Plays the cello"]
    await chat.forget("ana", "all")
    assert (await chat.mention("ana", "general", "My cello is Italian", id="1")).reply is None
    await chat.settle()
    assert (await chat.mention("ana", "general", "/memory search cello")).texts == []
    assert await chat.facts("ben") == ["Plays the oboe"]


async def test_a_long_list_comes_in_pages(chat):
    saved = [f"Owns stamp <{number}>" for number in range(12)]
    for text in saved:
        await chat.direct("ana", f"/remember {text}")
    first = await chat.direct("ana", "/memory list")
    second = await chat.press("ana", "Next")
    assert sorted(first.texts) == sorted(saved)
    assert all((text in first.reply) != (text in second.reply) for text in saved)
    assert "Previous" not in first.buttons
    assert "Next" not in second.buttons
    assert (await chat.press("ana", "Previous")).reply == first.reply
    assert (await chat.direct("ana", "/memory list 99")).reply == second.reply


async def test_search_covers_ones_own_memory_and_this_channel_without_the_model(chat, model):
    await chat.direct("ana", "/remember Plays the cello")
    await chat.direct("ana", "/remember Works in the Berlin office")
    await chat.mention("ben", "general", "I sold my cello")
    await chat.mention("ben", "random", "That cello was cracked")
    await chat.mention("ben", "general", "/remember Regrets the cello")
    await chat.settle()
    calls = len(model.requests)
    answer = await chat.mention("ana", "general", "/memory search cello")
    assert answer.private
    assert "cello" in answer.texts[0]
    assert {text for text in answer.texts if "cello" in text} == {"Plays the cello", "I sold my cello"}
    assert len(model.requests) == calls


async def test_help_names_every_command(chat):
    answer = await chat.mention("ana", "general", "/memory help", admin=True)
    assert answer.private
    assert [spec.name for spec in COMMANDS if f"/{spec.name}" not in answer.reply] == []


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("/dance", "/memory help"),
        ("/remember ", "<text>"),
        ("/forget", "<words>"),
        ("/memory list x", "None of your facts matches"),
    ],
)
async def test_a_mistyped_command_gets_a_private_hint(chat, line, hint):
    answer = await chat.mention("ana", "general", line)
    assert answer.private
    assert hint in answer.reply


async def test_a_fact_may_have_two_thousand_characters_and_no_more(chat):
    assert "2,000" in (await chat.direct("ana", "/remember " + "茶" * 2001)).reply
    await chat.direct("ana", "/remember " + "茶" * 2000)
    assert await chat.facts("ana") == ["茶" * 2000]


async def test_one_fact_too_many_is_refused_until_there_is_room(chat, monkeypatch):
    assert facts.MAX_PER_PERSON == 10_000
    monkeypatch.setattr(facts, "MAX_PER_PERSON", 2)
    await chat.direct("ana", "/remember Plays the cello")
    await chat.direct("ana", "/remember Has a dog")
    assert "at most 2 facts" in (await chat.direct("ana", "/remember Likes tea")).reply
    assert "Likes tea" not in await chat.facts("ana")
    assert (await chat.direct("ben", "/remember Likes tea")).texts == ["Likes tea"]
    await chat.direct("ana", "/forget cello")
    await chat.press("ana", "Forget")
    await chat.direct("ana", "/remember Likes tea")
    assert "Likes tea" in await chat.facts("ana")


async def test_a_command_in_the_wrong_group_or_misspelt_gets_the_nearest(chat):
    meant = {
        "/remembr tea": "/remember",
        "/memory forget tea": "/forget",
        "/pause": "/memory pause",
        "/confidant lst": "/memory list",
        "/confidant langauge": "/confidant language",
        "/memory wyh": "/memory why",
    }
    for typed, command in meant.items():
        assert (await chat.direct("ana", typed)).reply.endswith(f"Did you mean {command}?"), typed
    assert "/memory help lists" in (await chat.direct("ana", "/memory xyzzy")).reply
