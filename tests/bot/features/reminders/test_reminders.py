"""Reminders, from setting one to its delivery or erasure."""

import asyncio
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from bot.events import Command, Delivery
from bot.features.reminders import delivery
from bot.features.reminders.parts import Parts
from memory.kinds import reminders
from memory.lifecycle import identity
from memory.records import Person, Place
from tests.chat import files_holding
from tests.standins.model import chunk

SET, EARLY, LATE = "2036-03-29T11:00Z", "2036-03-29T12:59Z", "2036-04-02T09:00Z"
both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)


async def remind(chat, line, **more):
    return await chat.direct("ana", f"/memory remind {line}", **{"at": SET, **more})


async def due(chat, at=LATE, user="ana"):
    notices = (await chat.direct(user, "/memory help", at=at)).notices
    return [notice.partition(": ")[2] for notice in notices if notice.startswith("Reminder")]


def setting(when, text="water the zinnias"):
    function = {"name": "set_reminder", "arguments": json.dumps({"when": when, "text": text})}
    return [chunk({"tool_calls": [{"index": 0, "id": "a", "type": "function", "function": function}]})]


async def test_a_reminder_comes_once_to_its_owner_after_a_restart(start_chat):
    await remind(await start_chat(), "in 2 hours water the zinnias")
    chat = await start_chat()
    await chat.settle()
    assert (await due(chat, EARLY), await due(chat, user="ben")) == ([], [])
    overheard = await chat.chatter("ana", "general", "morning all", at=LATE)
    assert (overheard.reply, overheard.notices) == (None, ["Reminder (due 92 hours ago): water the zinnias"])
    assert await due(chat) == []


async def test_the_confirmation_shows_the_time_as_understood(chat):
    # Berlin's clocks go forward on the night after SET.
    for when, text, understood in [
        ("in 24 hours", "3 eggs", "2036-03-30 13:00"),
        ("me in 1 hour and 30 minutes", "tea", "2036-03-29 13:30"),
        ("in 5 minutes", "tomorrow's agenda", "2036-03-29 12:05"),
        ("tomorrow at 9 am", "call Bo", "2036-03-30 09:00"),
        ("17:00", "do the dishes", "2036-03-29 17:00"),
        ("Friday", "pay", "2036-04-04 09:00"),
        ("9 may", "pay", "2036-05-09 09:00"),
        ("in 2 Stunden", "Müll", "2036-03-29 14:00"),
        ("2036-04-09T10:00Z", "pay", "2036-04-09 12:00"),
    ]:
        reply = (await remind(chat, f"{when} {text}", timezone="Europe/Berlin")).reply
        assert f"{understood} (Europe/Berlin). I will tell you in private: {text}\n" in reply


async def test_an_unclear_or_past_time_gets_a_question(chat):
    for line in (
        "soon tea",
        "tomorrow at 9 tea",
        "at 5 tea",
        "yesterday tea",
        "in 99 years tea",
        "in 2 hours",
    ):
        assert "should I remind you" in (await remind(chat, line)).reply
    assert "no reminders" in (await chat.direct("ana", "/memory reminders")).reply


async def test_reminders_are_limited_listed_and_cancelled(chat):
    for number in range(reminders.MAX_PER_PERSON):
        await remind(chat, f"in 2 hours task {number}")
    assert "limit" in (await remind(chat, "in 2 hours one more")).reply
    await chat.direct("ana", "/memory reminders")
    await chat.press("ana", "Next")
    assert "Cancelled. You have 49" in (await chat.press("ana", "Cancel 11")).reply
    assert len(await due(chat)) == 49


async def test_a_paused_person_sets_none_and_secrets_are_masked(chat, model):
    await remind(chat, "in 2 hours pay with 4111 1111 1111 1111")
    await chat.direct("ana", "/memory pause")
    assert "memory is off" in (await remind(chat, "in 2 hours tea")).reply
    model.say(setting("2036-03-30T08:00"), "Sorry.")
    assert (await chat.direct("ana", "Remind me tomorrow", at=SET)).reply == "Sorry."
    (text,) = await due(chat)
    assert "pay with" in text
    assert "4111" not in text


@both_databases
@pytest.mark.parametrize(("words", "left"), [("ZINNIAS", ["tea"]), ("all", [])])
async def test_forgetting_takes_reminders_from_the_files(chat, data_dir, words, left):
    await remind(chat, "in 2 hours water the zinnias")
    await remind(chat, "in 2 hours tea")
    assert f"{2 - len(left)} reminder" in (await chat.direct("ana", f"/forget {words}")).reply
    assert "Forgotten" in (await chat.press("ana", "Forget")).reply
    await chat.settle()
    assert files_holding(data_dir, "zinnias") == []
    assert await due(chat) == left


async def test_export_and_backup_hold_reminders(start_chat, start_core, command, tmp_path):
    chat = await start_chat()
    await remind(chat, "in 2 hours tea")
    exported = json.loads((await chat.direct("ana", "/memory export")).files[0]["text"])
    assert exported["person"]["reminders"] == [{"text": "tea", "due": "2036-03-29T13:00:00+00:00"}]
    await start_core.stop()
    copy, elsewhere = str(tmp_path / "copy.gz"), {"CONFIDANT_DATA_DIR": str(tmp_path / "elsewhere")}
    await command("backup", copy)
    await command("restore", copy, **elsewhere)
    assert await due(await start_chat(**elsewhere)) == ["tea"]


async def test_the_model_sets_one_in_the_persons_zone_and_no_shared_prompt_holds_it(chat, model):
    await remind(chat, "in 2 hours see the cardiologist")
    model.say(setting("2036-03-30T08:00"), "Will do.")
    answer = await chat.mention("ana", "general", "Nudge me at eight", at=SET, timezone="Asia/Tokyo")
    assert answer.reply == "Will do.\n\n*(Reminder set for Sunday 2036-03-30 08:00 (Asia/Tokyo).)*"
    await chat.settle()
    await chat.mention("ana", "general", "What are my reminders?", at=SET)
    assert "zinnias" not in model.last_prompt
    assert "cardiologist" not in json.dumps([model.requests, model.learning_requests])
    assert await due(chat, "2036-03-29T22:59Z") == ["see the cardiologist"]
    assert await due(chat, "2036-03-29T23:00Z") == ["water the zinnias"]


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ({"delete": "m1"}, []),
        ({"edit": "m1", "text": "Remind me about nothing"}, []),
        ({"edit": "m1", "text": "Please remind me about the zinnias"}, ["water the zinnias"]),
    ],
)
async def test_a_reminder_goes_with_the_words_that_asked_for_it(chat, model, change, left):
    model.say(setting("in 2 hours"), "Will do.")
    assert "13:00" in (await chat.direct("ana", "Remind me about the zinnias", at=SET, id="m1")).reply
    await chat.send(user="ana", **change)
    assert await due(chat) == left


async def overdue(core, person):
    at = datetime.now(UTC) - timedelta(hours=3)
    await core.command(
        Command(person=person, place=Place.direct(person), at=at, text="/memory remind in 1 hour tea")
    )


@both_databases
async def test_of_two_replicas_one_sends_and_a_failure_is_tried_again(core, monkeypatch):
    outcomes, tries = [Delivery.FAILED, Delivery.SENT], []

    async def send(person, text, key):
        tries.append(key)
        return outcomes.pop(0)

    services = core.services
    parts = replace(services.take(Parts), senders={"chat": send})
    await overdue(core, Person("chat", "ana"))
    with monkeypatch.context() as patch:
        patch.setattr(reminders, "LEASE_SECONDS", -1)
        await delivery.send_due(parts)
    await asyncio.gather(delivery.send_due(parts), delivery.send_due(parts))
    assert tries == [tries[0]] * 2
    assert await reminders.of_person(services.database, Person("chat", "ana").key) == []


async def test_reminders_follow_a_person_to_their_new_key(core):
    await overdue(core, Person("slack", "U1", home="T1"))
    moved = Person("slack", "U1", home="E1")
    await identity.merge(core.services.database, moved, ["T1"])
    (notice,) = await core.due_reminders(moved, datetime.now(UTC))
    assert notice.endswith(": tea")


@pytest.mark.parametrize("place", [{}, {"channel": "general"}])
@pytest.mark.parametrize("fails", [False, True])
async def test_what_the_model_sets_is_shown_in_private_even_if_its_answer_fails(chat, model, place, fails):
    model.say(setting("2036-03-30T08:00"), web.Response(status=401) if fails else "Done.")
    answer = await chat.send(user="ana", text="Remind me tomorrow", at=SET, **place)
    assert sum("water the zinnias" in notice for notice in answer.notices) == 1
    assert "zinnias" not in answer.reply
    await chat.send(user="ana", text="Thanks", at=SET, **place)
    assert "zinnias" not in model.last_prompt


@pytest.mark.parametrize(
    ("address", "is_set"), [("https://seeds.example/", 1), ("https://seeds.example/x", 0)]
)
async def test_the_model_sets_none_with_an_address_that_nobody_gave(chat, model, address, is_set):
    model.say(setting("2036-03-30T08:00", f"open {address}"), "Done.")
    await chat.direct("ana", "Remind me of https://seeds.example/ tomorrow", at=SET)
    assert len(await due(chat)) == is_set
