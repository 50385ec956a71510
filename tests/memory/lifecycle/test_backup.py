import gzip
import shutil
import stat
from pathlib import Path

import pytest

from memory.errors import SetupError

# Written by earlier versions. Add to these, and never change or remove one.
FORMATS = sorted((Path(__file__).parents[2] / "fixtures").iterdir())


@pytest.fixture
async def backup(start_chat, start_core, command, tmp_path):
    """Taken while the bot runs."""
    chat = await start_chat()
    await chat.direct("ana", "/remember Owns a quokka 🐾")
    await chat.mention("ana", "general", "The wombat sleeps", id="kept")
    await chat.direct("ana", "The emu runs", id="erased")
    await chat.forget("ana", "emu")
    await chat.direct("ben", "/memory pause")
    await command("backup", str(tmp_path / "backup.gz"))
    await chat.direct("ana", "/remember Came later")
    await start_core.stop()
    return tmp_path / "backup.gz"


async def assert_whole(chat):
    assert (await chat.direct("ana", "The emu runs", id="erased")).reply is None
    assert await chat.kept("ana") == ["Owns a quokka 🐾", "The wombat sleeps"]
    assert (await chat.mention("ana", "random", "/memory search wombat")).texts[0] == "The wombat sleeps"
    assert "memory is off" in (await chat.direct("ben", "/remember Anything")).reply
    assert "Remembered" in (await chat.direct("cy", "/remember Anything")).reply


@pytest.mark.both_databases
async def test_a_backup_replaces_data_only_when_told_to(backup, command, start_chat, start_core):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    with pytest.raises(SetupError, match="--overwrite"):
        await command("restore", str(backup))
    assert "Came later" in await (await start_chat()).facts("ana")
    with pytest.raises(SetupError, match="in use"):
        await command("restore", "--overwrite", str(backup))
    await start_core.stop()
    await command("restore", "--overwrite", str(backup))
    await assert_whole(await start_chat())


async def test_a_backup_moves_to_postgresql_and_back(backup, command, start_chat, postgres, tmp_path):
    there = {"CONFIDANT_DATABASE_URL": postgres, "CONFIDANT_DATA_DIR": str(tmp_path / "there")}
    back = {"CONFIDANT_DATA_DIR": str(tmp_path / "back")}
    await command("restore", str(backup), **there)
    await command("backup", str(tmp_path / "second.gz"), **there)
    await command("restore", str(tmp_path / "second.gz"), **back)
    for place in (back, there):
        await assert_whole(await start_chat(**place))


async def test_a_backup_replaces_a_database_that_is_damaged(backup, command, start_chat, data_dir):
    (data_dir / "confidant.db").write_bytes(b"junk" * 5000)
    with pytest.raises(SetupError, match="restore it from a backup"):
        await start_chat()
    await command("restore", "--overwrite", str(backup))
    await assert_whole(await start_chat())


def rewritten(old, new):
    return lambda data: gzip.compress(gzip.decompress(data).replace(old, new))


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-20], "damaged"),
        (lambda data: data[:200] + b"????" + data[204:], "damaged"),
        (lambda data: b"", "damaged"),
        (rewritten(b'{"end": true}', b"[]"), "damaged"),
        (rewritten(b'"table": "people"', b'"table": "nobody"'), "damaged"),
        (rewritten(b'"revision": "', b'"revision": "9'), "newer"),
    ],
    ids=["cut off", "garbled", "empty", "no end", "unknown table", "newer"],
)
async def test_a_bad_backup_is_refused_and_nothing_is_touched(backup, command, start_chat, spoil, cause):
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(SetupError, match=cause):
        await command("restore", "--overwrite", str(backup))
    assert "Came later" in await (await start_chat()).facts("ana")


async def assert_fixture_opens(chat):
    assert await chat.facts("ana") == ["Works at Globex", "Allergic to peanuts", "I love green tea."]
    assert (await chat.direct("ana", "/memory history")).texts == ["Works at Acme"]
    found = await chat.mention("ben", "general", "/memory search release")
    assert found.texts[0] == "The release is on Friday."
    in_public = await chat.mention(
        "ana", "random", "Do I love tea or peanuts, and do I work at Globex?", id="asked"
    )
    assert [one["text"] for one in in_public.memories if one["kind"] == "fact"] == ["Allergic to peanuts"]
    await chat.send(user="ana", channel="random", delete="asked")
    assert (await chat.direct("ana", "Erased", id="erased")).reply is None
    assert "memory is off" in (await chat.direct("cy", "/remember Anything")).reply


async def assert_facts_know_their_messages(chat, written):
    """From format 2 on, two messages tell the fact about tea."""
    messages = ["tea"] if written.name == "format-1" else ["tea", "tea again"]
    for message in messages:
        assert "I love green tea." in await chat.facts("ana")
        await chat.send(user="ana", delete=message)
    assert await chat.kept("ana") == ["Works at Acme", "Works at Globex", "Allergic to peanuts"]


@pytest.mark.parametrize("written", FORMATS, ids=lambda path: path.name)
async def test_an_earlier_data_folder_opens(written, data_dir, start_chat):
    shutil.copytree(written / "data", data_dir)
    chat = await start_chat()
    await assert_fixture_opens(chat)
    await assert_facts_know_their_messages(chat, written)


@pytest.mark.both_databases
@pytest.mark.parametrize("written", FORMATS, ids=lambda path: path.name)
async def test_an_earlier_backup_and_export_open(written, command, start_chat):
    await command("restore", str(written / "backup.jsonl.gz"))
    chat = await start_chat()
    await assert_fixture_opens(chat)
    await chat.direct("dee", "/memory import", file=str(written / "confidant-facts.json"))
    await chat.press("dee", "Import")
    assert await chat.facts("dee") == await chat.facts("ana")
    await assert_facts_know_their_messages(chat, written)
