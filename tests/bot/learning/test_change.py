from datetime import UTC, datetime, timedelta

import pytest

from memory.kinds.facts import retire
from memory.recall.ranking import Priority, priority
from memory.records import Person, Reach
from memory.store import facts
from tests.bot.learning.test_learning import fact, tell
from tests.memory.lifecycle.test_erasure import days_ago

pytestmark = pytest.mark.both_databases

CONTRADICTIONS = [
    ("I work at Acme", "I work at Globex now"),
    ("I love sushi", "I hate sushi"),
    ("I live in Oslo", "I live in Bergen now"),
    ("I'm vegetarian", "I'm not vegetarian anymore"),
    ("My favourite colour is red", "My favorite colour is green"),
]
BOTH_STAY = [
    ("I live in Oslo", "I moved to Bergen"),
    ("My goal is 8000 steps a day", "My goal is 10000 steps a day"),
    ("I love sushi", "I love ramen"),
    ("I'm allergic to nuts", "I'm allergic to shellfish"),
    ("I live in Berlin", "I live in Germany"),
    ("I work at Acme", "I also work at Globex"),
    ("I live in Austin", "I live in Texas"),
    ("My name is Andrea", "My name is Andreas"),
    ("I have a cat", "I have a dog"),
    ("I live in Oslo and I'm allergic to nuts", "I live in Bergen now"),
    ("I live in Oslo", "I live in Oslo and I'm vegan"),
]
REPEATS = [("I love sushi", "I really love sushi!"), ("I work at Acme", "I still work at Acme")]


@pytest.fixture
async def plain(start_chat):
    """With no model."""
    return await start_chat(CONFIDANT_MODEL=None)


async def history(chat, user="ana"):
    return (await chat.direct(user, "/memory history")).texts


@pytest.mark.parametrize("command", ["", "/remember "])
async def test_without_a_model_nothing_is_retired_unasked_and_a_repeat_adds_nothing(plain, command):
    expected = {
        **{(old, new): ({old, new}, []) for old, new in CONTRADICTIONS + BOTH_STAY},
        **{(old, new): ({old}, []) for old, new in REPEATS},
    }
    for step in range(2):
        for n, pair in enumerate(expected):
            await plain.direct(f"u{n}", command + pair[step])
        await plain.settle()
    assert {
        pair: (set(await plain.facts(f"u{n}")), await history(plain, f"u{n}"))
        for n, pair in enumerate(expected)
    } == expected


async def replace_by_button(chat, old, new):
    await chat.direct("ana", f"/remember {old}", id="0")
    await chat.direct("ana", f"/remember {new}", id="1")
    return await chat.press("ana", "Replace")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *CONTRADICTIONS[:3],
        ("Ich wohne in Graz", "Ich wohne jetzt in Linz"),
        ("東京に住んでいます", "大阪に住んでいます"),
    ],
)
async def test_saving_a_fact_offers_to_replace_the_closest_and_none_that_is_far(plain, old, new):
    await plain.direct("ana", "/remember Keeps bees")
    assert "Replace" not in (await plain.direct("ana", f"/remember {old}")).buttons
    assert f"Does it replace this one? {old}" in (await plain.direct("ana", f"/remember {new}")).reply
    await plain.press("ana", "Replace")
    assert (await plain.facts("ana"), await history(plain)) == (["Keeps bees", new], [old])


async def test_where_several_facts_are_close_each_has_a_button(plain):
    for text in ("I live in Oslo", "My sister lives in Bergen"):
        await plain.direct("ana", f"/remember {text}")
    assert "Or 2: I live in Oslo" in (await plain.direct("ana", "/remember I live in Bergen now")).reply
    await plain.press("ana", "Replace 2")
    assert await history(plain) == ["I live in Oslo"]


async def test_one_change_retires_every_fact_that_it_ends_however_many_are_known(chat, model):
    ended = [f"Runs project {number} at Initech" for number in range(15)]
    for text in [*ended, *(f"Owns stamp {number}" for number in range(25))]:
        await chat.direct("ana", f"/remember {text}")
    said = "I left Initech for Hooli"
    known = await tell(
        chat, model, said, fact("Left Initech for Hooli", said, replaces=[*ended, "Owns stamp 24"])
    )
    assert sorted(await history(chat)) == sorted(ended)
    assert "Owns stamp 0" in known


async def test_a_change_that_repeats_a_known_fact_still_retires_what_it_ends(chat, model):
    for text in ("Works at Acme", "Works at Globex"):
        await chat.direct("ana", f"/remember {text}")
    said = "I only work at Globex now"
    assert await tell(chat, model, said, fact("Works at Globex", said, replaces="Works at Acme")) == [
        "Works at Globex"
    ]


async def test_what_a_model_learns_is_replaced_too_and_the_past_can_be_asked_about(chat, model):
    for said, text, old in [
        ("I work at Acme", "Works at Acme", ""),
        ("I love sushi", "Loves sushi", ""),
        ("I work at Globex now", "Works at Globex", "Works at Acme"),
        ("I hate sushi", "Hates sushi", "Loves sushi"),
    ]:
        known = await tell(chat, model, said, fact(text, said, replaces=old))
    assert set(known) == {"Works at Globex", "Hates sushi"}
    assert set(await history(chat)) == {"Works at Acme", "Loves sushi"}
    assert "Globex" in (await chat.direct("ana", "/memory search Where do I work?")).texts[0]
    assert "Works at Acme" not in (await chat.direct("ana", "Where do I work?")).texts
    assert "Works at Acme" in (await chat.direct("ana", "Where did I work before?")).texts
    assert "no longer true since" in model.last_prompt


@pytest.mark.parametrize(
    ("old", "said", "new", "stays"),
    [
        ("Drives a Fiat", "I drive a Volvo now", "Drives a Volvo", False),
        ("Lives in Oslo", "I moved to Bergen", "Moved to Bergen", False),
        ("Lives in Leeds", "I switched to Linux", "Switched to Linux", True),
        ("Allergic to sesame", "I love jazz", "Loves jazz", True),
    ],
)
async def test_a_model_can_name_an_outdated_fact_but_not_an_unrelated_one(chat, model, old, said, new, stays):
    await chat.direct("ana", f"/remember {old}")
    assert set(await tell(chat, model, said, fact(new, said, replaces=old))) == (
        {old, new} if stays else {new}
    )


async def test_when_unsure_both_stay_and_the_newer_ranks_first(plain):
    await plain.direct("ana", "/remember I drive a Fiat", at=days_ago(3))
    await plain.direct("ana", "/remember I drive a green Volvo estate")
    found = await plain.direct("ana", "/memory search What do I drive?")
    assert found.texts == ["I drive a green Volvo estate", "I drive a Fiat"]


async def test_a_replacement_told_in_private_stays_private_and_so_does_the_change(chat, model):
    await chat.mention("ana", "general", "/remember Works at Acme")
    said = "I work at Globex now"
    await tell(chat, model, said, fact("Works at Globex", said, replaces="Works at Acme"))
    for question in ("Where do I work?", "Where did I work before?"):
        await chat.mention("ana", "general", question)
        assert not any(word in model.last_prompt for word in ("Globex", "Acme", "no longer true"))


async def test_a_learned_repeat_strengthens_a_fact_and_never_widens_it(plain):
    await plain.direct("ana", "I love sushi")
    await plain.settle()
    (before,) = await stored(plain)
    await plain.mention("ana", "general", "I really love sushi")
    await plain.settle()
    (after,) = await stored(plain)
    assert after.confidence > before.confidence
    assert "I love sushi" not in (await plain.mention("ana", "general", "Do I like sushi?")).texts


async def test_deleting_the_replacing_message_brings_the_old_fact_back(plain):
    await replace_by_button(plain, *CONTRADICTIONS[0])
    await plain.send(user="ana", delete="1")
    assert (await plain.facts("ana"), await history(plain)) == (["I work at Acme"], [])


async def test_a_wrongly_retired_fact_is_restored_with_its_audience(chat, model):
    await chat.direct("ana", "/remember Works at Acme")
    said = "I work at Globex on Sundays"
    await tell(chat, model, said, fact("Works at Globex", said, replaces="Works at Acme"))
    assert await history(chat) == ["Works at Acme"]
    assert "True again" in (await chat.press("ana", "Restore 1")).reply
    assert (await chat.facts("ana"), await history(chat)) == (["Works at Acme", "Works at Globex"], [])
    assert "Works at Acme" in (await chat.direct("ana", "Where do I work?")).texts
    assert "no longer true since" not in model.last_prompt
    await chat.mention("ana", "general", "Where do I work?")
    assert "Acme" not in model.last_prompt


async def test_an_erased_fact_cannot_be_restored(plain):
    await replace_by_button(plain, *CONTRADICTIONS[0])
    await history(plain)
    await plain.send(user="ana", delete="0")
    assert "Acme" not in (await plain.press("ana", "Restore 1")).reply
    assert await plain.facts("ana") == ["I work at Globex now"]


async def test_forgetting_a_fact_takes_its_history(plain):
    await replace_by_button(plain, *CONTRADICTIONS[0])
    await plain.forget("ana", "Globex")
    assert (await plain.kept("ana"), await history(plain)) == ([], [])


async def test_the_profile_is_shown_and_shapes_a_reply_days_later(start_chat, model):
    chat = await start_chat(CONFIDANT_MODEL=None)
    said = [
        "My name is Noor",
        "I prefer concise answers",
        "I love ramen",
        "I hate olives",
    ]
    for text in said:
        await chat.direct("ana", text, at=days_ago(5))
    await chat.settle()
    profile = await chat.direct("ana", "/memory profile")
    assert "Top topics: food" in profile.reply
    assert set(profile.texts) == set(said)
    assert (await chat.direct("ana", "Do I love ramen?")).reply.count("I love ramen") == 1
    chat = await start_chat()
    await chat.direct("ana", "/memory new")
    await chat.direct("ana", "Explain tides")
    assert said[1] in model.requests[-1]["messages"][0]["content"]


async def stored(chat):
    return await facts.current(chat.core.services.database, Person("console", "ana").key)


async def test_priority_follows_use_which_is_saved_off_the_replys_path(chat):
    await chat.direct("ana", "/remember Keeps bees")
    for _ in range(11):
        await chat.direct("ana", "Do I keep bees?")
    (unsaved,) = await stored(chat)
    await chat.settle()
    (used,) = await stored(chat)
    assert (unsaved.uses, used.uses) == (0, 11)
    later = [datetime.now(UTC) + timedelta(days=days) for days in (0, 8, 31)]
    assert [priority(used, then) for then in later] == [Priority.HIGH, Priority.MEDIUM, Priority.MEDIUM]
    assert [priority(unsaved, then) for then in later] == [Priority.MEDIUM, Priority.MEDIUM, Priority.LOW]


async def test_an_old_allergy_never_fades_from_the_profile(plain):
    await plain.direct("ana", "/remember Allergic to sesame", at=days_ago(900))
    for n in range(30):
        await plain.direct("ana", f"/remember Owns stamp {n}")
    assert "Allergic to sesame" in (await plain.direct("ana", "/memory profile")).texts


async def test_an_edited_fact_still_narrows_and_erases_the_message_that_it_came_from(plain):
    await plain.mention("ana", "general", "I love quokkas")
    await plain.settle()
    await plain.direct("ana", "/memory edit 1 I love wombats")
    await plain.direct("ana", "/memory edit 1 only in DMs")
    await plain.settle()
    assert (await plain.mention("ana", "random", "Quokkas?")).texts == []
    await plain.forget("ana", "wombats")
    assert await plain.kept("ana") == ["Quokkas?"]


async def test_forgetting_a_message_takes_the_fact_that_is_a_copy_of_it(plain):
    await plain.direct("ana", "I love quokkas")
    await plain.settle()
    kinds = [memory["kind"] for memory in (await plain.direct("ana", "/forget marsupials")).memories]
    await plain.press("ana", f"Forget {kinds.index('turn') + 1}")
    assert len(await plain.kept("ana")) == 2  # The fact was not chosen, so it is shown first.
    await plain.direct("ana", "/forget marsupials")
    assert len((await plain.press("ana", f"Forget {kinds.index('turn') + 1}")).memories) == 2
    await plain.press("ana", "Forget")
    assert await plain.kept("ana") == []


async def test_a_fact_with_a_long_history_is_narrowed_whole(plain):
    await plain.mention("ana", "general", "/remember My goal is 0 steps")
    database, owner = plain.core.services.database, Person("console", "ana").key
    (latest,) = await facts.current(database, owner)
    async with database.write() as transaction:
        for _ in range(1000):
            old, latest = latest, await facts.add(transaction, latest, index_delay=3600)
            await retire(transaction, old, by=latest)
    assert "I'll use it only in DMs" in (await plain.direct("ana", "/memory edit 1 only in DMs")).reply
    assert {old.reach for old in await facts.replaced(database, owner)} == {Reach.DIRECT}
