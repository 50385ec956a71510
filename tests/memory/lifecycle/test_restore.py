"""A restore undoes no forgetting."""

import gzip
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from adapters.console.events import PLATFORM
from memory.kinds import reminders
from memory.lifecycle import expiry
from memory.lifecycle.erasure import Erasure
from memory.records import Person
from memory.store import spaces
from memory.store.audit import AuditEntry
from tests.bot.features.sync.platform import PlatformWithHistory
from tests.bot.features.sync.test_history import LINES, held_after_one_page
from tests.chat import files_holding

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture
def host(command, start_core, start_chat, tmp_path):
    class Host:
        printed = ""

        async def back_up(self, name="backup", **variables):
            await command("backup", str(tmp_path / name), **variables)

        async def restore(self, *flags, name="backup"):
            await start_core.stop()
            self.printed = await command("restore", "--overwrite", *flags, str(tmp_path / name))
            return await start_chat()

    return Host()


async def admin(chat, text, channel="general"):
    return await chat.mention("boss", channel, f"/confidant {text}", admin=True)


@pytest.mark.both_databases
async def test_erasures_edits_and_narrowings_are_repeated(chat, host, data_dir, tmp_path):
    for fact in ("Owns a quokka", "Keeps bees", "Drives a zamboni", "Plays the oboe"):
        await chat.mention("ana", "general", f"/remember {fact}")
    await chat.mention("ben", "general", "The wombat sleeps", id="deleted")
    await chat.direct("cy", "/remember Fears the axolotl")
    await host.back_up()
    await chat.forget("ana", "quokka")
    await chat.direct("ana", "/memory edit 3 Drives a van")
    await chat.direct("ana", "/memory edit 4 only in DMs")
    await chat.send(user="ben", channel="general", delete="deleted")
    await chat.forget("cy", "all")
    await chat.direct("ben", "The emu runs", id="later")
    await chat.forget("ben", "emu")

    for _ in range(2):  # The record outlives a restore.
        chat = await host.restore()
        assert "Left out 4 erased memories" in host.printed
        assert "kept 1 later edit" in host.printed
        assert "narrowed 1 memory again" in host.printed
        assert "may have come back" not in host.printed
        assert await chat.facts("ana") == ["Keeps bees", "Drives a van", "Plays the oboe"]
        assert await chat.kept("ben") == await chat.kept("cy") == []
        assert (await chat.direct("ben", "The emu runs", id="later")).reply is None
        assert "Plays the oboe" not in (await chat.mention("ana", "general", "What do I play?")).texts
    await chat.settle()
    await host.back_up("after")
    for word in ("quokka", "zamboni", "wombat", "axolotl"):
        assert not files_holding(data_dir, word)
        assert word.encode() not in gzip.decompress((tmp_path / "after").read_bytes())


@pytest.mark.both_databases
async def test_pauses_and_admins_choices_are_kept(chat, host, model):
    await chat.mention("troll", "general", "The wombat is a fool")
    await chat.mention("ben", "random", "The emu runs")
    await chat.direct("ana", "/remember Keeps bees")
    await chat.direct("ana", "/memory edit 1 everywhere")
    await admin(chat, "channel listen")
    await host.back_up()
    await chat.direct("cy", "/memory pause")
    await admin(chat, "limits block @troll")
    await admin(chat, "everywhere off")
    await admin(chat, "purge", "random")
    await chat.press("boss", "Erase", channel="random", admin=True)
    await admin(chat, "channel off", "new")
    audit = (await admin(chat, "audit")).reply

    chat = await host.restore()
    assert (await admin(chat, "audit")).reply == audit
    assert "memory is off" in (await chat.direct("cy", "/remember Anything")).reply
    assert await chat.kept("ben") == []
    assert (await chat.mention("ana", "new", "Hello")).reply is None
    await chat.mention("ana", "general", "What about the wombat, and what do I keep?")
    assert "fool" not in model.prompts[-1]
    assert "bees" not in model.prompts[-1]


@pytest.mark.parametrize("choice", ["forget", "only in DMs", "Lives in Bergen"])
@pytest.mark.usefixtures("by_classifier")
async def test_a_message_that_waits_to_be_learned_from_does_not_undo_a_choice(chat, host, model, choice):
    await chat.mention("ana", "general", "I live in Oslo.")
    await host.back_up()
    await chat.settle()
    assert await chat.facts("ana") == ["I live in Oslo."]
    if "Forget" in (await chat.direct("ana", f"/memory edit 1 {choice}")).buttons:
        await chat.press("ana", "Forget")

    chat = await host.restore()
    await chat.settle()
    assert await chat.facts("ana") == {"forget": [], "only in DMs": ["I live in Oslo."]}.get(choice, [choice])
    if choice != "Lives in Bergen":  # A corrected message stays, as history.
        await chat.mention("ana", "random", "Where do I live?")
        assert "Oslo" not in model.prompts[-1]


async def test_an_erased_reminder_stays_erased(chat, host):
    ana, due = Person(PLATFORM, "ana").key, datetime.now(UTC) + timedelta(hours=2)
    for text in ("feed the quokka", "water the fern"):
        await reminders.add(chat.core.services.database, ana, reminders.Wanted(text, due))
    await host.back_up()
    await chat.forget("ana", "quokka")
    chat = await host.restore()
    assert "1 sent or erased reminder," in host.printed
    assert [one.text for one in await reminders.of_person(chat.core.services.database, ana)] == [
        "water the fern"
    ]


@pytest.mark.both_databases
async def test_an_exact_restore_brings_everything_back_and_says_so(chat, host):
    await chat.direct("ana", "/remember Owns a quokka")
    await host.back_up()
    await chat.forget("ana", "quokka")
    await chat.direct("ana", "/memory pause")
    await host.restore("--exact")
    assert "brought back 1 erased memory" in host.printed
    chat = await host.restore()
    await chat.direct("ana", "/remember Keeps bees")
    assert await chat.facts("ana") == ["Owns a quokka", "Keeps bees"]


async def test_a_later_memory_is_not_taken_for_an_erased_one_with_its_id(chat, host):
    await host.back_up("empty")
    await chat.direct("ana", "/remember Owns a quokka")
    await host.back_up("quokka")
    chat = await host.restore(name="empty")
    await chat.direct("ana", "/remember Keeps bees")
    await chat.forget("ana", "bees")
    assert await (await host.restore(name="quokka")).facts("ana") == ["Owns a quokka"]


async def test_a_backup_from_another_install_loses_nothing(chat, host, start_chat, tmp_path):
    there = {"CONFIDANT_DATA_DIR": str(tmp_path / "there")}
    await (await start_chat(**there)).direct("ana", "/remember Keeps bees", id="1")
    await host.back_up(**there)
    await chat.direct("ana", "/remember Owns a quokka", id="1")
    await chat.forget("ana", "all")
    assert await (await host.restore()).facts("ana") == ["Keeps bees"]
    assert "another install" in host.printed


async def test_without_a_readable_database_the_host_is_warned(chat, host, start_core, data_dir):
    await chat.direct("ana", "/remember Owns a quokka")
    await host.back_up()
    await start_core.stop()
    (data_dir / "confidant.db").write_bytes(b"junk" * 5000)
    assert await (await host.restore()).facts("ana") == ["Owns a quokka"]
    assert "may have come back" in host.printed


async def test_a_backup_from_before_the_record_agrees_with_its_upgraded_database(host, start_chat, data_dir):
    shutil.copytree(FORMAT_1 / "data", data_dir)
    await host.back_up()
    chat = await start_chat()
    await chat.forget("ana", "tea")
    await chat.direct("ana", "/memory edit 3 only in DMs")
    chat = await host.restore()
    assert await chat.facts("ana") == ["Works at Globex", "Allergic to peanuts"]
    assert "Allergic to peanuts" not in (await chat.mention("ana", "random", "Can I eat peanuts?")).texts


@pytest.mark.both_databases
@pytest.mark.usefixtures("by_classifier")
async def test_the_current_version_of_all_that_was_edited_is_kept(chat, host, model, data_dir):
    await chat.mention("ana", "general", "I love quokkas. I live in Oslo.", id="told")
    await chat.mention("ana", "general", "/memory note Feed the emu")
    await chat.settle()
    await host.back_up()
    await chat.mention("ana", "general", "I love quokkas. I live in Bergen.", edit="told")
    await chat.settle()
    for text in ("Feed the wombat", "Feed the axolotl"):
        number = (await chat.mention("ana", "general", "/memory notes")).reply.splitlines()[1].split(".")[0]
        await chat.mention("ana", "general", f"/memory notes {number} {text}")
    before = sorted(await chat.kept("ana"))
    assert len(before) == 4

    for _ in range(2):
        chat = await host.restore()
        await chat.settle()
        assert "kept 2 later edits" in host.printed
        assert sorted(await chat.kept("ana")) == before
    assert not files_holding(data_dir, "Oslo") + files_holding(data_dir, "the emu")
    assert (await chat.mention("ben", "general", "/memory search Bergen")).texts[0].endswith("Bergen.")
    await chat.send(user="ana", channel="general", delete="told")
    assert await chat.kept("ana") == ["Feed the axolotl"]


@pytest.mark.both_databases
async def test_later_settings_are_kept(chat, host):
    await admin(chat, "persona A pirate")
    await host.back_up()
    for command in ("limits allow @boss", "limits person 50k", "persona A judge", "persona channel A poet"):
        await admin(chat, command)
    await admin(chat, "language de")
    entry = AuditEntry("console/default", "boss", "named a role")
    await spaces.configure(chat.core.services.database, entry, base_role="7")
    await chat.direct("ana", "/memory timezone Asia/Tokyo")
    status = (await admin(chat, "status")).reply

    chat = await host.restore()
    assert (await admin(chat, "status")).reply == status
    assert await chat.core.base_role("console", "default") == "7"
    assert "Asia/Tokyo" in (await chat.direct("ana", "/memory timezone")).reply


@pytest.mark.parametrize("line", ["purge", "backfill cancel"])
async def test_a_backfill_that_was_purged_or_cancelled_does_not_go_on(chat, host, line):
    await held_after_one_page(chat, PlatformWithHistory(chat.core))
    await host.back_up()
    if "Erase" in (await admin(chat, line)).buttons:
        await chat.press("boss", "Erase", channel="general", admin=True)
    before = await chat.kept("ben")

    chat = await host.restore()
    platform = PlatformWithHistory(chat.core)
    for said in LINES:
        platform.add("ben", said)
    await chat.settle()
    assert await chat.kept("ben") == before


async def test_a_space_that_removed_the_bot_does_not_come_back(chat, host, monkeypatch, data_dir):
    await admin(chat, "persona A quokka")
    await admin(chat, "persona channel A wombat")
    await host.back_up()
    monkeypatch.setattr(expiry, "GRACE_AFTER_REMOVAL", 0)
    await chat.core.changes.space_left("console", "default")
    await chat.settle()
    await host.restore()
    assert [word for word in ("quokka", "wombat", "boss (boss)") if files_holding(data_dir, word)] == []


async def test_an_erasure_that_was_under_way_is_finished(chat, host, monkeypatch):
    await chat.chatter("ben", "general", "The wombat is a fool")
    await host.back_up()
    await admin(chat, "purge")
    with monkeypatch.context() as patch:
        patch.setattr(Erasure, "finish", None)  # It fails as soon as it has begun.
        await chat.press("boss", "Erase", channel="general", admin=True)
    assert await chat.kept("ben")
    chat = await host.restore()
    assert await chat.kept("ben") == []
    assert "purged" in (await admin(chat, "audit")).reply
