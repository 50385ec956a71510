"""Notes and shared channels: who hears them, and what takes them away."""

import json
from datetime import UTC, datetime

import pytest

from bot.events import Press, Shortcut
from memory.records import Access, Person, Place

pytestmark = pytest.mark.both_databases

PLACES = {
    "general": {"channel": "general", "access": "open"},
    "random": {"channel": "random", "access": "open"},
    "partners": {"channel": "partners", "access": "external"},
    "elsewhere": {"channel": "general", "access": "open", "space": "other"},
    "dm": {},
}


async def heard_in(chat, model, word, user="ravi"):
    await chat.settle()
    found = []
    for name, place in PLACES.items():
        await chat.send(user=user, text="/memory new", **place)
        await chat.send(user=user, text="Who is the billing vendor?", **place)
        found += [name] if word in model.last_prompt else []
    return found


async def save_message(chat, author="ben", saver=None):
    return await chat.core.shortcut(
        Shortcut(
            person=saver or Person("console", "lee"),
            place=Place("console", "default", "general", Access.OPEN),
            name="note",
            message_id="1",
            author=Person("console", author),
            text="The billing vendor is Quokka",
            said_at=datetime.now(UTC),
            link="https://chat.example/1",
        )
    )


async def test_a_note_serves_its_channel_then_its_space_and_goes_with_its_author(chat, model):
    await chat.mention("lee", "general", "/memory note The billing vendor is Quokka")
    assert await heard_in(chat, model, "Quokka") == ["general"]
    await chat.press("lee", "All channels", channel="general")
    assert await heard_in(chat, model, "Note by lee") == ["general", "random", "dm"]
    await chat.direct("stranger", "Who is the billing vendor?")
    assert "Quokka" not in model.last_prompt
    export = await chat.direct("lee", "/memory export")
    assert "0 facts, 1 note and 0 messages" in export.reply
    assert [entry["kind"] for entry in json.loads(export.files[1]["text"])["messages"]] == ["note"]
    assert "note by lee" in (await chat.mention("ben", "random", "/memory search vendor")).reply
    await chat.forget("lee", "quokka")
    assert await heard_in(chat, model, "Quokka") == []


async def test_only_an_open_channel_offers_notes_or_messages_to_its_space(chat):
    assert (
        "All channels"
        not in (await chat.mention("lee", "board", "/memory note Hush", access="restricted")).buttons
    )
    refused = await chat.mention("boss", "board", "/confidant channel share", access="restricted", admin=True)
    assert "Use listen" in refused.reply


async def test_only_its_author_or_an_admin_changes_a_note(chat):
    await chat.mention("lee", "general", "/memory note No deploys on Fridays")
    number = (await chat.mention("ben", "general", "/memory notes")).reply.splitlines()[1].split(".")[0]
    assert (
        "Only its author"
        in (await chat.mention("ben", "general", f"/memory notes {number} Deploy away")).reply
    )
    await chat.mention("boss", "general", f"/memory notes {number} No deploys on Mondays", admin=True)
    assert (await chat.mention("ben", "general", "/memory notes")).texts == ["No deploys on Mondays"]
    await chat.press("boss", "Remove", channel="general", admin=True)
    assert (await chat.mention("ben", "general", "/memory notes")).texts == []
    assert "removed note" in (await chat.mention("boss", "general", "/confidant audit", admin=True)).reply


@pytest.mark.parametrize("way", ["delete", "edit", "forget"])
async def test_a_note_from_a_message_goes_with_that_message(chat, way):
    await chat.chatter("ben", "general", "The billing vendor is Quokka", id="1")
    assert (await save_message(chat)).text.startswith("Noted")
    if way == "forget":
        await chat.mention("ben", "general", "forget that")
        await chat.press("ben", "Forget")
    else:
        await chat.send(
            user="ben", channel="general", **{way: "1"}, text="Never mind" if way == "edit" else None
        )
    assert (await chat.mention("lee", "general", "/memory notes")).texts == []


async def test_a_paused_persons_message_is_not_saved_as_a_note(chat):
    await chat.direct("ben", "/memory pause")
    assert "may not keep" in (await save_message(chat)).text


@pytest.mark.parametrize("end", ["closed", "listen", "narrowed"])
async def test_a_shared_channel_serves_its_space_only_while_it_may(chat, model, end):
    model.learning_default = lambda _: {"facts": [{"quote": "vendor is Quokka", "text": "Vendor is Quokka"}]}
    await chat.mention("ben", "general", "The billing vendor was Wombat")
    assert not (await chat.mention("boss", "general", "/confidant channel share", admin=True)).private
    await chat.mention("ben", "general", "Our billing vendor is Quokka")
    assert await heard_in(chat, model, "Wombat") == ["general"]
    assert await heard_in(chat, model, "Quokka") == ["general", "random", "dm"]
    if end == "closed":
        await chat.chatter("ben", "general", "Private now", access="restricted")
    elif end == "listen":
        await chat.mention("boss", "general", "/confidant channel listen", admin=True)
    else:
        await chat.direct("ben", "/memory edit 1 only in DMs")
    await chat.mention("ravi", "fresh", "Who is the billing vendor?")
    assert "Quokka" not in model.last_prompt


@pytest.mark.parametrize("why", ["narrowed before", "narrowed after", "was restricted"])
async def test_a_note_travels_no_further_than_its_message_may(chat, model, why):
    model.learning_default = lambda _: {"facts": [{"quote": "vendor is Quokka", "text": "Vendor is Quokka"}]}
    access = "restricted" if why == "was restricted" else "open"
    await chat.mention("ben", "general", "The billing vendor is Quokka", access, id="1")
    await chat.settle()
    if why == "narrowed before":
        await chat.direct("ben", "/memory edit 1 only in DMs")
    offered = {button.label: button.id for button in (await save_message(chat)).buttons}
    assert ("All channels" in offered) == (why == "narrowed after")
    if why == "narrowed after":
        lee, general = Person("console", "lee"), Place("console", "default", "general", Access.OPEN)
        await chat.core.press(Press(person=lee, place=general, button=offered["All channels"]))
        assert (await chat.mention("ravi", "random", "/memory notes")).texts
        await chat.direct("ben", "/memory edit 1 only in DMs")
    assert await heard_in(chat, model, "Quokka") == ["general"]


async def test_a_forgotten_note_cannot_be_saved_again_from_its_message(chat):
    await save_message(chat)
    await chat.forget("ben", "quokka")
    assert "may not keep" in (await save_message(chat)).text


@pytest.mark.parametrize("way", ["forget all", "admin"])
async def test_a_note_that_an_admin_edited_still_goes_with_its_author(chat, way):
    await chat.mention("lee", "general", "/memory note No deploys on Fridys")
    await chat.mention("boss", "general", "/memory notes 1 No deploys on Fridays", admin=True)
    if way == "admin":
        asked = await chat.mention("boss", "general", "/confidant erase lee", admin=True)
        await chat.press("boss", asked.buttons[0], channel="general", admin=True)
    else:
        await chat.direct("lee", "Hello")
        await chat.forget("lee", "all")
    assert (await chat.mention("ben", "general", "/memory notes")).texts == []


async def test_a_spaces_note_outlasts_its_channels_own_notes_but_not_its_being_off(chat, model):
    await chat.mention("lee", "general", "/memory note Quokka")
    await chat.press("lee", "All channels", channel="general")
    for number in range(12):
        await chat.mention("lee", "general", f"/memory note Room {number} is free")
    await chat.mention("ravi", "random", "Thanks!")
    assert "Quokka" in model.last_prompt
    assert "is free" not in model.last_prompt
    await chat.mention("boss", "general", "/confidant channel off", admin=True)
    await chat.mention("ravi", "random", "Who is the billing vendor?")
    assert "Quokka" not in model.last_prompt


async def test_a_note_that_a_person_saved_follows_them_to_a_new_key(chat):
    await save_message(chat, saver=Person("console", "lee", home="former"))
    await chat.core.changes.person_moved(Person("console", "lee"), ["former"])
    assert (await chat.mention("lee", "general", "/memory notes")).buttons == ["Change 1"]
