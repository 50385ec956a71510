"""Every table declares its lifecycle, and what it declares is what happens."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select, text

from memory.lifecycle import expiry, tables
from memory.records import Access, Place
from memory.store import schema
from tests.bot.features.sync.platform import PlatformWithHistory
from tests.standins.model import Gate

FORMAT_2 = Path(__file__).parents[2] / "fixtures" / "format-2"
HERE = {"space": "acme", "channel": "lounge", "access": "open"}
LOUNGE = Place("console", "acme", "lounge", Access.OPEN)


def test_every_table_declares_its_lifecycle_once():
    declared = [one.table.name for one in tables.LIFECYCLES]
    assert sorted(declared) == sorted(schema.metadata.tables)


@pytest.mark.parametrize("lifecycle", tables.LIFECYCLES, ids=lambda one: one.table.name)
def test_a_declaration_names_its_own_columns(lifecycle):
    assert set(lifecycle.personal) <= set(lifecycle.table.c.keys())
    assert not lifecycle.erased_by or any(key is not None for key in lifecycle.keys)


async def test_postgresql_keeps_no_samples_of_a_personal_column(start_core, postgres):
    database = (await start_core(CONFIDANT_DATABASE_URL=postgres)).services.database
    unsampled = "SELECT attrelid::regclass::text, attname FROM pg_attribute WHERE attstattarget = 0"
    personal = {(one.table.name, name) for one in tables.LIFECYCLES for name in one.personal}
    assert personal <= set(map(tuple, await database.fetch(text(unsampled))))


async def columns_holding(chat, word):
    """Return each column that has a word in any row, as table.column."""
    database = chat.core.services.database
    return {
        f"{table.name}.{name}"
        for table in schema.metadata.tables.values()
        for row in await database.fetch(select(table))
        for name, value in row._asdict().items()
        if word in str(value).lower()
    }


@pytest.fixture
async def lived_in(by_classifier, chat, model):
    """A space in which Ana has left a row in every table that can name her. Her last message awaits its answer."""
    model.default = lambda request: "A quokka, I hear."
    PlatformWithHistory(chat.core)
    await chat.core.joined(LOUNGE)
    await chat.core.joined(LOUNGE, whole_space=True)
    await chat.send(**HERE, user="ana", text="My quokka bites", addressed=False)
    await chat.send(**HERE, user="ben", text="Which animal was that?")
    for command in ("channel off", "channel listen", "persona channel A quokka", "persona A quokka"):
        await chat.send(**HERE, user="boss", admin=True, text=f"/confidant {command}")
    await chat.send(**HERE, user="ana", text="I love my quokka.", timezone="Asia/Tokyo", locale="en-GB")
    await chat.settle()
    for command in (
        "note Feed the quokka",
        "remind in 2 hours walk the quokka",
        "edit 1 Had a quokka",
        "new",
    ):
        await chat.send(**HERE, user="ana", text=f"/memory {command}")
    model.say([gate := Gate(), "Yes."])
    asking = asyncio.create_task(chat.send(**HERE, user="ana", text="Is a quokka a marsupial?"))
    await gate.reached.wait()
    model.default = lambda request: "Noted."
    yield chat
    gate.open()
    await asking


@pytest.mark.both_databases
async def test_only_declared_columns_hold_words(lived_in):
    declared = {f"{one.table.name}.{name}" for one in tables.LIFECYCLES for name in one.personal}
    found = await columns_holding(lived_in, "quokka")
    assert {"memories.text", "tellings.quote", "reminders.text", "offers.choices", "spaces.persona"} <= found
    assert found <= declared


@pytest.mark.both_databases
async def test_forget_all_leaves_a_person_only_where_that_protects_them_or_the_host(lived_in):
    before = await columns_holding(lived_in, "/ana")
    assert {"fresh_starts.person", "lapsed.owner", "unanswered.person", "reminders.owner"} <= before
    await lived_in.send(**HERE, user="ana", text="/forget all")
    await lived_in.send(**HERE, user="ana", press="Forget")
    await lived_in.settle()
    assert await columns_holding(lived_in, "/ana") == {"people.key", "usage.person"}
    assert await columns_holding(lived_in, "quokka") == {"channels.persona", "spaces.persona"}
    assert not await columns_holding(lived_in, "tokyo")


@pytest.mark.both_databases
async def test_a_deleted_channel_is_named_only_by_tombstones_saved_facts_and_the_audit(lived_in):
    await lived_in.core.changes.place_deleted(LOUNGE)
    await lived_in.settle()
    assert {name.split(".")[0] for name in await columns_holding(lived_in, "lounge")} == {
        "claims",
        "withdrawals",
        "memories",
        "audit",
        "offers",  # An admin's buttons, for a day.
    }
    assert await lived_in.kept("ana") == ["Had a quokka"]


@pytest.mark.both_databases
async def test_a_space_that_removed_the_bot_is_named_only_by_tombstones(lived_in, monkeypatch):
    assert {"introductions.space", "fresh_starts.space"} <= await columns_holding(lived_in, "acme")
    await lived_in.core.changes.space_left("console", "acme")
    await lived_in.settle()  # Or a summary would fall due at the same moment as the erasure.
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + expiry.GRACE_AFTER_REMOVAL + 1)
    await lived_in.settle()
    assert await columns_holding(lived_in, "acme") == {"claims.channel", "withdrawals.uid"}


async def test_a_released_folders_fresh_starts_and_introductions_hold_on(data_dir, start_chat, model):
    shutil.copytree(FORMAT_2 / "data", data_dir)
    marks = {
        "fresh console//ben console/default/general#": "999",
        "introduced console/default/general": "yes",
    }
    with closing(sqlite3.connect(data_dir / "confidant.db")) as database, database:
        database.executemany("INSERT INTO marks VALUES (?, ?)", marks.items())
    chat = await start_chat()
    platform = PlatformWithHistory(chat.core)
    await chat.core.joined(Place("console", "default", "general", Access.OPEN))
    assert not platform.announced
    assert "no messages yet" in (await chat.mention("ben", "general", "/memory graph")).reply
    assert "no messages yet" not in (await chat.mention("ana", "general", "/memory graph")).reply
    await chat.forget("ben", "all")
    assert await columns_holding(chat, "/ben") == {"people.key"}
