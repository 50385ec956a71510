"""With CONFIDANT_BACKUP_DIR, backups come and go by themselves, and a lost disk undoes no forgetting."""

import asyncio
import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from adapters.cli import backups
from memory.errors import SetupError
from memory.lifecycle import backup, tables
from memory.store import journal, migrations, schema, spaces
from memory.store.audit import AuditEntry
from tests.bot.features.sync.platform import PlatformWithHistory
from tests.bot.features.sync.test_history import LINES, held_after_one_page
from tests.chat import files_holding

pytestmark = [pytest.mark.both_databases, pytest.mark.also_encrypted]


@pytest.fixture(autouse=True)
def folder(variables, tmp_path):
    variables["CONFIDANT_BACKUP_DIR"] = str(tmp_path / "backups")
    return tmp_path / "backups"


@pytest.fixture
def restored_after_losing_the_disk(start_core, start_chat, command, data_dir, core):
    async def restored(*words):
        async with core.services.database.write() as transaction:
            await transaction.connection.run_sync(migrations.drop_everything)  # For PostgreSQL.
        await start_core.stop()
        shutil.rmtree(data_dir)
        with pytest.raises(SetupError, match="confidant restore"):
            await start_core()
        printed = await command("restore", *words)
        return printed, await start_chat()

    return restored


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def aged(path, **age):
    then = f"{datetime.now(UTC) - timedelta(**age):%Y%m%dT%H%M%S.%f}Z"
    return shutil.copy(path, path.with_name(f"{path.name.rpartition('-')[0]}-{then}.backup"))


async def test_a_backup_is_made_daily_and_goes_after_a_week(start_core, folder):
    await start_core()
    await until(lambda: backups.kept_in(folder))
    await start_core.stop()
    [first] = backups.kept_in(folder)
    too_old, recent = aged(first, days=8), aged(first, hours=25)
    first.rename(by_hand := folder / "by-hand.backup")
    await start_core()
    await until(lambda: not too_old.exists())
    assert len(backups.kept_in(folder)) == 2 and recent.exists() and by_hand.exists()


async def test_no_backup_is_deleted_until_a_newer_one_opens(start_core, command, folder, monkeypatch):
    await start_core()
    await until(lambda: backups.kept_in(folder))
    await start_core.stop()
    [first] = backups.kept_in(folder)
    old = aged(first, days=30)
    first.unlink()

    async def write_half(_, file, __):
        return file.write(old.read_bytes()[:-20])

    monkeypatch.setattr(backup, "write", write_half)
    with pytest.raises(SetupError, match="damaged"):
        await command("backup")
    assert list(backups.kept_in(folder)) == [old]


async def test_what_was_forgotten_edited_or_deleted_stays_gone(
    chat, command, restored_after_losing_the_disk, data_dir, folder
):
    await chat.set_mode("general", "share")
    await chat.direct("ana", "/remember Was treated at Quokka")
    await chat.direct("ana", "/remember Keeps bees")
    await chat.direct("ben", "/remember Owes Numbat money")
    await chat.direct("ben", "/memory remind in 2 hours call Numbat")
    await chat.chatter("cy", "general", "The code word is Wombat", id="deleted")
    await chat.chatter("cy", "general", "I will join Bilby", id="edited")
    await command("backup")
    await chat.forget("ana", "Quokka")
    await chat.direct("ben", "/forget all")
    await chat.press("ben", "Forget")
    await chat.send(channel="general", delete="deleted")
    await chat.chatter("cy", "general", "I will stay", edit="edited")
    await chat.chatter("cy", "general", "Said after the backup", id="later")
    await chat.forget("cy", "backup")
    printed, chat = await restored_after_losing_the_disk()
    assert "By the journal" in printed and "may have come back" not in printed
    assert await chat.facts("ana") == ["Keeps bees"]
    await chat.chatter("cy", "general", "Said after the backup", id="later")  # As a backfill would.
    await chat.settle()
    for word in ("Quokka", "Numbat", "Wombat", "Bilby", "Said after"):
        assert files_holding(data_dir, word) == []
        assert word not in next(folder.glob("journal-*")).read_text()


async def test_pauses_blocks_and_narrowings_hold(chat, command, restored_after_losing_the_disk, model):
    for channel in ("general", "closed", "switched"):
        await chat.set_mode(channel, "share")
    await chat.chatter("ana", "closed", "The Quokka launch is on Monday")
    await chat.chatter("ana", "switched", "The Wombat launch is on Tuesday")
    await chat.chatter("ana", "general", "The Bilby launch is on Friday")
    await chat.mention("ana", "general", "/remember Leads the Numbat launch")
    await chat.direct("dee", "/memory pause")
    await command("backup")
    await chat.direct("ana", "/memory list")
    await chat.press("ana", "Change 1")
    await chat.press("ana", "Only in DMs")
    await chat.direct("ben", "/memory pause")
    await chat.direct("dee", "/memory resume")
    await chat.mention("boss", "general", "/confidant limits block @cy", admin=True)
    await chat.send(channel="closed", access="restricted", settle=True)
    await chat.set_mode("switched", "off")
    _, chat = await restored_after_losing_the_disk()
    await chat.mention("ana", "general", "When is each launch, and which do I lead?")
    assert [word in model.last_prompt for word in ("Bilby", "Quokka", "Wombat", "Numbat")] == [1, 0, 0, 0]
    for user in ("ben", "dee"):
        await chat.direct(user, "I like tea")
    assert (await chat.kept("ben"), await chat.kept("dee")) == ([], ["I like tea"])
    assert (await chat.mention("cy", "general", "Hello")).reply != "Noted."


async def test_a_base_role_a_removal_and_a_return_hold(core, command, restored_after_losing_the_disk):
    for space in ("left", "back"):
        await spaces.record_served(core.services.database, f"console/{space}")
    await core.changes.space_left("console", "back")
    await command("backup")
    await core.changes.space_joined("console", "back")
    await core.changes.space_left("console", "left")
    await spaces.configure(core.services.database, AuditEntry("console/back", "boss", "role"), base_role="7")
    _, chat = await restored_after_losing_the_disk()
    assert await chat.core.base_role("console", "back") == "7"
    assert await spaces.left_before(chat.core.services.database, time.time()) == ["console/left"]


async def test_a_backfill_that_was_cancelled_does_not_go_on(chat, command, restored_after_losing_the_disk):
    await held_after_one_page(chat, PlatformWithHistory(chat.core))
    await command("backup")
    await chat.mention("boss", "general", "/confidant backfill cancel", admin=True)
    before = await chat.kept("ben")
    _, chat = await restored_after_losing_the_disk()
    platform = PlatformWithHistory(chat.core)
    for said in LINES:
        platform.add("ben", said)
    await chat.settle()
    assert await chat.kept("ben") == before and len(before) < len(LINES)


async def test_a_line_that_a_crash_cut_short_spoils_no_other(
    chat, command, restored_after_losing_the_disk, folder
):
    await chat.direct("ana", "/remember Was treated at Quokka")
    await command("backup")
    path = next(folder.glob("journal-*"))
    path.write_bytes(path.read_bytes() + path.read_bytes()[:30])
    await chat.forget("ana", "Quokka")
    printed, chat = await restored_after_losing_the_disk()
    assert "damaged line" in printed and await chat.facts("ana") == []


async def test_an_exact_restore_passes_over_the_journal(chat, command, restored_after_losing_the_disk):
    await chat.direct("ana", "/remember Keeps bees")
    await command("backup")
    await chat.forget("ana", "bees")
    printed, chat = await restored_after_losing_the_disk("--exact")
    assert "brought back 1 erased memory" in printed and await chat.facts("ana") == ["Keeps bees"]


async def test_what_a_backup_holds_is_not_taken_by_an_older_entry(start_chat, start_core, command, data_dir):
    chat = await start_chat()
    await chat.direct("ana", "/remember Keeps bees", id="m1")
    await command("backup", "by-hand")
    await chat.forget("ana", "bees")
    await start_core.stop()
    await command("restore", "by-hand", "--exact", "--overwrite")
    chat = await start_chat()
    await chat.direct("ana", "/memory edit 1 Keeps wasps")
    await chat.press("ana", "Undo")
    await command("backup")
    await start_core.stop()
    elsewhere = {"CONFIDANT_DATA_DIR": str(data_dir.with_name("new")), "CONFIDANT_DATABASE_URL": ""}
    await command("restore", **elsewhere)
    chat = await start_chat(**elsewhere | {"CONFIDANT_DATABASE_URL": None})
    assert await chat.facts("ana") == ["Keeps bees"]


async def test_the_journal_beside_a_copied_backup_corrects_a_database_that_is_behind(
    chat, start_chat, start_core, command, folder, tmp_path
):
    await chat.direct("ana", "/remember Was treated at Quokka")
    await command("backup")
    await chat.forget("ana", "Quokka")
    await start_core.stop()
    *_, copied = backups.kept_in(folder.rename(tmp_path / "copy"))
    elsewhere = {
        "CONFIDANT_DATA_DIR": str(tmp_path / "new"),
        "CONFIDANT_DATABASE_URL": "",
        "CONFIDANT_BACKUP_DIR": "",
    }
    assert "no journal" in await command("restore", str(shutil.copy(copied, "alone")), **elsewhere)
    assert "By the journal" in await command("restore", str(copied), "--overwrite", **elsewhere)
    chat = await start_chat(**{name: value or None for name, value in elsewhere.items()})
    assert await chat.facts("ana") == []


async def test_a_database_that_is_up_to_date_keeps_its_edits_beside_a_journal(
    chat, start_chat, start_core, command
):
    await chat.direct("ana", "/remember Keeps bees")
    await command("backup", "by-hand")
    await chat.direct("ana", "/memory edit 1 Keeps wasps")
    for _ in range(2):
        await start_core.stop()
        assert "By the journal" not in await command("restore", "by-hand", "--overwrite")
        assert await (await start_chat()).facts("ana") == ["Keeps wasps"]


async def test_the_bot_starts_without_the_backups_disk(start_chat, folder, caplog):
    folder.write_text("Not a folder")
    assert "Remembered" in (await (await start_chat()).direct("ana", "/remember Keeps bees")).reply
    assert "CONFIDANT_BACKUP_DIR" in caplog.text


async def test_forgetting_goes_on_without_the_backups_disk(chat, folder, caplog):
    await chat.direct("ana", "/remember Keeps bees")
    await until(lambda: backups.kept_in(folder))
    shutil.rmtree(folder)
    await chat.forget("ana", "bees")
    assert await chat.facts("ana") == [] and "The journal" in caplog.text


async def test_stopping_in_the_middle_of_a_backup_leaves_no_draft(start_core, folder):
    for ticks in range(0, 60, 6):
        for path in backups.kept_in(folder):
            path.unlink()
        await start_core()
        await asyncio.sleep(ticks / 1000)
        async with asyncio.timeout(60):
            await start_core.stop()
        assert not list(folder.glob(".*"))


async def test_the_host_sees_counts_costs_and_faults_but_no_words(chat, command, model, tmp_path):
    (file := tmp_path / "quokka.txt").write_text("The Quokka printer jams")
    await chat.direct("ana", "/remember Keeps Quokka bees", name="Wombat")
    await chat.mention("ben", "general", "/memory note Quokka lunch is at noon")
    await chat.direct("ana", "Read this about Quokka", file=str(file))
    await chat.mention("ben", "general", "Hello Quokka")
    await chat.settle()
    await model.stop()
    await chat.direct("ben", "Is Quokka there?")
    await command("backup")
    found = json.loads(await command("status", "--json"))
    assert [found[name] for name in ("people", "facts", "messages", "notes", "files")] == [2, 1, 3, 1, 1]
    assert found["last_backup"] and found["database_bytes"] and found["index_bytes"]
    assert found["last_model_error"]["error"] == "the model cannot be reached"
    spent = json.loads(await command("usage", "--json"))
    replies = {row["space"]: row for row in spent if row["purpose"] == "reply"}
    assert replies.keys() == {"console/DMs", "console/default"} and "learning" in str(spent)
    assert all(row["input"] > row["output"] > 0 for row in replies.values())
    stored = await chat.core.services.database.fetch(select(schema.usage.c.tokens))
    assert sum(row["input"] + row["output"] for row in spent) == sum(row.tokens for row in stored)
    shown = await command("status") + await command("usage")
    assert "cannot be reached" in shown and "In all" in shown
    assert not any(word in f"{shown}{found}{spent}".lower() for word in ("quokka", "wombat"))


def test_the_journal_has_no_column_that_holds_words():
    personal = {(rule.table, name) for rule in tables.LIFECYCLES for name in rule.personal}
    journalled = {(table, name) for table, names in journal.COLUMNS.items() for name in names}
    assert personal & journalled == {(schema.exclusions, "words")}  # Only rows in which that is empty.
