"""Notes and shared channels: who hears them, and what takes them away."""

import json
from datetime import UTC, datetime

import pytest

from bot.events import Shortcut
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


async def save_message(chat, author="ben"):
    return await chat.core.shortcut(
        Shortcut(
            person=Person("console", "lee"),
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
    export = (await chat.direct("lee", "/memory export")).files[1]["text"]
    assert [entry["kind"] for entry in json.loads(export)["messages"]] == ["note"]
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
