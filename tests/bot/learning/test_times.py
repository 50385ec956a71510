"""When a fact holds, and when it was told."""

import json

import pytest

from tests.bot.learning.test_learning import fact, tell

pytestmark = pytest.mark.both_databases


def on(day):
    return f"2025-03-{day:02}T12:00:00Z"


@pytest.fixture
async def cast(chat, model):
    said = "I wear a cast for two weeks"
    await tell(
        chat, model, said, fact("Wears a cast", said, starts="2025-03-01", ends="2025-03-14"), at=on(1)
    )


async def test_a_passing_state_leaves_the_profile_and_stays_findable(chat, model, cast):
    assert (await chat.direct("ana", "/memory profile", at=on(14))).texts == ["Wears a cast"]
    assert (await chat.direct("ana", "/memory profile", at=on(15))).texts == []
    await chat.direct("ana", "When did I wear a cast?", at=on(20))
    assert "from 2025-03-01; until 2025-03-14" in model.last_prompt


async def test_the_days_of_a_fact_are_exported_and_imported(chat, cast, tmp_path):
    async def exported(user):
        return (await chat.direct(user, "/memory export")).files[0]["text"]

    (tmp_path / "facts.json").write_text(await exported("ana"))
    await chat.direct("ben", "/memory import", file=str(tmp_path / "facts.json"))
    await chat.press("ben", "Import")
    for user in ("ana", "ben"):
        (one,) = json.loads(await exported(user))["facts"]
        assert (one["starts"], one["ends"]) == ("2025-03-01", "2025-03-14")


async def test_what_is_coming_up_is_in_the_prompt_where_it_may_be_heard(chat, model, tmp_path):
    (tmp_path / "list").write_text("\n".join(f"Owns stamp number {n} of the blue series" for n in range(60)))
    await chat.direct("ana", "/memory import", file=str(tmp_path / "list"))
    await chat.press("ana", "Import")
    said = "My viola exam is on the 20th"
    await tell(chat, model, said, fact(said, said, starts="2025-03-20", importance=0.1), at=on(1))
    await chat.direct("ana", "/memory new", at=on(2))
    assert said not in (await chat.direct("ana", "Hello", at=on(3))).texts
    assert said in (await chat.direct("ana", "Hello", at=on(18))).texts
    await chat.mention("ana", "general", "Hello", at=on(18))
    assert "viola" not in model.last_prompt
    await chat.forget("ana", "viola")
    await chat.direct("ana", "Hello", at=on(19))
    assert "viola" not in model.last_prompt


async def test_each_repeat_adds_its_date_where_that_may_be_heard(chat, model):
    said = "I swam in the lake"
    for day, place in [
        (1, {"channel": "general", "access": "open"}),
        (2, {"channel": "general", "access": "open"}),
        (3, {}),
        (4, {"channel": "staff", "access": "restricted"}),
        (5, {"channel": "lobby", "space": "other", "access": "open"}),
    ]:
        model.learning_script.append({"facts": [fact("Swam in the lake", said)]})
        await chat.send(user="ana", text=said, at=on(day), id=str(day), **place)
        await chat.settle()
    await chat.mention("ana", "random", "When did I swim in the lake?", at=on(9))
    assert "told again on 2025-03-02)" in model.last_prompt
    await chat.send(user="ana", channel="general", delete="2")
    await chat.direct("ana", "When did I swim in the lake?", at=on(9))
    assert "told again on 2025-03-03, 2025-03-04" in model.last_prompt


async def test_of_very_many_saved_repeats_the_count_and_the_latest_are_shown(chat, model):
    for day in range(1, 24):
        await chat.direct("ana", "/remember Swam today", at=on(day))
    await chat.direct("ana", "How often do I swim?", at=on(25))
    assert "told on 23 days, lately 2025-03-21, 2025-03-22, 2025-03-23" in model.last_prompt


async def test_an_edit_dates_a_fact_anew_and_marks_the_message_that_it_corrects(chat, model):
    model.learning_script.append({"facts": [fact("Lives in Porto", "I live in Porto")]})
    await chat.mention("ana", "general", "I live in Porto", at=on(1))
    await chat.settle()
    await chat.direct("ana", "/memory edit 1 Lives in Braga", at=on(5))
    await chat.mention("ana", "general", "Do I live in Porto?", at=on(6))
    assert '2025-03-05: "Lives in Braga"' in model.last_prompt
    assert '"I live in Porto" (corrected on 2025-03-05)' in model.last_prompt
    await chat.direct("ana", "/memory edit 1 only in DMs", at=on(6))
    await chat.mention("ben", "general", "Does ana live in Porto?", at=on(6))
    assert not any(words in model.last_prompt for words in ("Braga", "corrected on"))


async def test_of_the_same_words_on_several_days_the_day_asked_about_is_recalled(start_chat):
    chat = await start_chat(CONFIDANT_LEARNING="off")
    for day in (3, 7, 9):
        await chat.mention("ana", "general", "I bought oat milk", at=on(day), id=str(day))
    await chat.settle()
    for text in ("/memory search What did I buy 3 days ago?", "What did I buy 3 days ago?"):
        assert (await chat.direct("ana", text, at=on(10))).memories[0]["source"] == "7"
