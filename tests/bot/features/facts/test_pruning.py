"""Changing many facts at once, and taking a change back."""

import pytest

from memory.store import schema

FACTS = ["Owns a wombat", "Plays the cello", "Speaks Welsh", "Collects stamps", "Likes green tea"]
ADMIN = {"channel": "general", "access": "open", "admin": True}


@pytest.fixture
async def ana(chat):
    for month, fact in enumerate(FACTS, 1):
        await chat.direct("ana", f"/remember {fact}", at=f"2025-{month:02}-10T09:00Z")
    return chat


async def held_by_buttons(chat):
    return str([row.choices for row in await chat.core.services.database.fetch(schema.offers.select())])


async def test_lists_are_filtered_and_searches_give_the_facts_own_numbers(ana):
    for line, found in (
        ("WELSH", FACTS[2:3]),
        ("2025-02", FACTS[1:2]),
        ("since 2025-02-10 before 1 April 2025", FACTS[1:3]),
        ("preferences tea", FACTS[4:]),
        ("before lunch", []),
    ):
        assert (await ana.direct("ana", f"/memory list {line}")).texts == found, line
    assert "2025-03-10" in (await ana.direct("ana", "/memory list 1")).reply
    assert (await ana.direct("ana", "/memory search stamps")).reply.splitlines()[1].startswith("4. Collects")


async def test_several_numbers_count_only_before_an_audience_or_a_forget_word(ana):
    for line, chosen in (
        ("2, 4 Delete", [2, 4]),
        ("4-999999999 remove", [4, 5]),
        ("1-4 except 2-3 forget", [1, 4]),
    ):
        assert (await ana.direct("ana", f"/memory edit {line}")).texts == [FACTS[n - 1] for n in chosen]
    for line, hint in (("2 9 forget", "no fact 9"), ("4-2 forget", "2-4"), ("7-9 forget", "no facts")):
        assert hint in (await ana.direct("ana", f"/memory edit {line}")).reply
    await ana.direct("ana", "/memory edit 2-4 everywhere")
    await ana.direct("ana", "/memory edit 3 4 only in DMs")
    assert (await ana.direct("ana", "/memory list")).reply.count("used everywhere") == 1
    await ana.direct("ana", "/memory edit 2 3 kids")
    assert await ana.facts("ana") == [FACTS[0], "3 kids", *FACTS[2:]]


async def test_forgetting_by_age_leaves_out_what_was_picked(ana):
    assert "no day" in (await ana.direct("ana", "/forget before 2025-02-30")).reply
    assert "Nothing of yours has" in (await ana.direct("ana", "/forget before March")).reply
    assert (await ana.direct("ana", "/forget before 2025-04-10")).texts == FACTS[:3]
    await ana.press("ana", "Leave out 1")
    assert (await ana.press("ana", "Leave out 3")).texts == FACTS[1:2]
    await ana.press("ana", "Forget")
    assert await ana.facts("ana") == [FACTS[0], *FACTS[2:]]


@pytest.mark.usefixtures("by_classifier")
async def test_a_fact_that_is_left_out_keeps_its_message_though_the_words_are_matched_again(chat):
    await chat.direct("ana", "I live in Oslo")
    await chat.direct("ana", "Is Oslo cold?")
    await chat.settle()
    (fact,) = await chat.facts("ana")
    preview = await chat.direct("ana", "/forget oslo")
    position = [memory["kind"] for memory in preview.memories].index("fact") + 1
    assert (await chat.press("ana", f"Leave out {position}")).texts == ["Is Oslo cold?"]
    await chat.press("ana", "Forget")
    assert sorted(await chat.kept("ana")) == sorted([fact, "I live in Oslo"])


@pytest.mark.both_databases
async def test_an_edit_is_undone_with_its_date_and_other_edits_keep_their_undo(ana):
    before = (await ana.direct("ana", "/memory list")).reply
    assert "It was: Plays the cello" in (await ana.direct("ana", "/memory edit 2 Plays the viola")).reply
    await ana.press("ana", "Undo")
    assert (await ana.direct("ana", "/memory list")).reply == before
    await ana.direct("ana", "/memory edit 1 Owns a cat")
    await ana.direct("ana", "/memory edit 3 Speaks Dutch")
    assert "wombat" in await held_by_buttons(ana)


@pytest.mark.parametrize("told", ["I live in Oslo", "/remember Lives in Oslo"])
@pytest.mark.parametrize(
    "erasure",
    [
        [{"user": "ana", "delete": "m1"}],
        [{"user": "ana", "text": "/forget oslo"}, {"user": "ana", "press": "Forget"}],
        [{"user": "boss", "text": "/confidant erase ana"}, {"user": "boss", "press": "Erase"}],
    ],
)
@pytest.mark.usefixtures("by_classifier")
async def test_an_erasure_takes_the_text_that_an_undo_holds(chat, told, erasure):
    await chat.mention("ana", "general", told, id="m1")
    await chat.settle()
    await chat.direct("ana", "/memory edit 1 Lives in Bergen")
    assert "Oslo" in await held_by_buttons(chat)
    for line in erasure:
        await chat.send(**line, **ADMIN)
    assert "Oslo" not in await held_by_buttons(chat)


@pytest.mark.usefixtures("by_classifier")
async def test_an_undone_fact_goes_with_its_message_again(chat):
    await chat.direct("ana", "I live in Oslo", id="m1")
    await chat.settle()
    await chat.direct("ana", "/memory edit 1 Lives in Bergen")
    await chat.press("ana", "Undo")
    await chat.send(user="ana", delete="m1")
    assert await chat.facts("ana") == []


async def test_a_reset_persona_is_brought_back_only_by_an_admin(chat):
    async def run(text):
        return (await chat.send(user="boss", text=text, **ADMIN)).reply

    assert "/confidant persona" in await run("/confidant")
    await run("/confidant persona A pirate")
    assert "It was:\nA pirate" in await run("/confidant persona reset")
    await chat.press("boss", "Undo", **ADMIN)
    await run("/confidant persona channel A poet")
    await chat.press("boss", "Undo", **ADMIN)
    assert "A pirate" in await run("/confidant persona")
    await run("/confidant persona A judge")
    await chat.press("boss", "Undo", channel="general")
    assert "A judge" in await run("/confidant persona")
