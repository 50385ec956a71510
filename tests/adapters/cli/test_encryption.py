"""With CONFIDANT_KEY, no file tells a word or a name, and no mistake with the key loses anything."""

import gzip
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import qdrant_edge as edge
from hypothesis import given
from hypothesis import strategies as st

from adapters.cli import backups, storage
from adapters.common.environment import EnvFile
from memory import encryption
from memory.encryption import Key, TamperedError
from memory.errors import SetupError
from memory.index import generations
from memory.index.documents import stems
from memory.index.traits import name_hash
from memory.store import sqlcipher
from tests.adapters.cli.test_backups import until
from tests.chat import files_holding
from tests.encrypted import KEY, OTHER_KEY
from tests.standins.qdrant import QdrantStandIn

FIXTURES = Path(__file__).parents[2] / "fixtures"
KEYED = {"CONFIDANT_KEY": KEY.text}
SECRET = "Was treated at the Quokka clinic"


@pytest.fixture(autouse=True)
def backup_dir(variables, tmp_path):
    variables["CONFIDANT_BACKUP_DIR"] = str(tmp_path / "backups")
    return tmp_path / "backups"


def readable(folder, *words):
    """Return the files that show any of the words to someone without the key."""
    found = []
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        found += [path.name for word in words if word.encode() in data]
    return found


async def confide(chat):
    await chat.direct("priya", f"/remember {SECRET}", name="Wombat")
    await chat.mention("priya", "hideout", "I met a nurse at Quokka", name="Wombat")
    await chat.direct("priya", "/memory pause")
    await chat.settle()


async def finds_it(chat):
    return SECRET in (await chat.direct("priya", "/memory search hospital visit")).texts


@pytest.mark.parametrize("at_first", [KEYED, {}], ids=["a new folder", "a folder older than the key"])
async def test_no_file_holds_a_word_a_name_or_an_id(start_chat, command, tmp_path, data_dir, at_first):
    await confide(await start_chat(**at_first))
    await command("backup", **at_first)
    assert bool(readable(tmp_path, "Quokka")) is not bool(at_first)
    chat = await start_chat(**KEYED)
    assert await finds_it(chat)
    await command("backup", "by-hand", **KEYED)
    assert readable(tmp_path, "Quokka", "Wombat", "priya", "hideout") == []
    assert files_holding(data_dir, "Quokka")  # With the key, so the erasure tests' scan can fail.


async def test_the_index_ranks_as_before_but_holds_other_vectors_and_hashes(start_chat, start_core, data_dir):
    async def ranked_and_stored(chat):
        found = (await chat.mention("ben", "general", "/memory search What does Wombat keep?")).texts
        await start_core.stop()
        shard = edge.EdgeShard.load(str(generations.current(data_dir / storage.INDEX_FOLDER)))
        points, _ = shard.scroll(edge.ScrollRequest(None, 10, with_payload=True, with_vector=True))
        shard.close()
        return found, points

    chat = await start_chat()
    await chat.set_mode("general", "share")
    for name, text in [("Wombat", "I keep bees"), ("Quill", "I keep goats"), ("Quill", "Lunch is at noon")]:
        await chat.chatter(name.lower(), "general", text, name=name)
    await chat.settle()
    plain_order, plain = await ranked_and_stored(chat)
    keyed_order, keyed = await ranked_and_stored(await start_chat(**KEYED))
    assert keyed_order == plain_order and plain_order[0] == "I keep bees"
    before, after = (np.array([point.vector["dense"] for point in points]) for points in (plain, keyed))
    assert np.allclose(before @ before.T, after @ after.T, atol=0.02)
    assert abs(before @ after.T).max() < 0.3
    for points, shown in ((plain, True), (keyed, False)):
        assert bool(stems("bees") & set(points[0].vector["words"].indices)) is shown
        assert (name_hash("wombat") in points[0].payload["traits"][3]) is shown


@pytest.mark.both_databases
@pytest.mark.parametrize("wrong", [{}, {"CONFIDANT_KEY": OTHER_KEY.text}], ids=["missing", "wrong"])
async def test_a_wrong_or_missing_key_is_named_and_harms_nothing(start_chat, start_core, command, wrong):
    await confide(await start_chat(**KEYED))
    await command("backup", "by-hand", **KEYED)
    with pytest.raises(SetupError, match="CONFIDANT_KEY"):
        await start_core(**wrong)
    for words in (["backup"], ["status"], ["reindex"], ["restore", "by-hand", "--overwrite"]):
        with pytest.raises(SetupError, match="CONFIDANT_KEY"):
            await command(*words, **wrong)
    assert await finds_it(await start_chat(**KEYED))


async def test_an_unencrypted_backup_cannot_replace_data_whose_key_is_missing(
    start_chat, start_core, command
):
    await confide(await start_chat())
    await command("backup", "by-hand")
    await (await start_chat(**KEYED)).forget("priya", "Quokka")
    await start_core.stop()
    with pytest.raises(SetupError, match="CONFIDANT_KEY is not set"):
        await command("restore", "by-hand", "--overwrite")


async def test_encrypting_that_was_cut_short_is_done_again_and_reuses_no_id(
    start_chat, start_core, data_dir, monkeypatch
):
    chat = await start_chat()
    await confide(chat)
    assert "note 4" in (await chat.mention("ben", "general", "/memory note Lunch is at noon", id="n")).reply
    await chat.send(channel="general", delete="n")
    await start_core.stop()
    with monkeypatch.context() as patch:
        patch.setattr(sqlcipher.os, "fsync", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await start_core(**KEYED)
    draft = data_dir / "confidant.db.encrypting"
    draft.write_bytes(draft.read_bytes()[:5000])
    chat = await start_chat(**KEYED)
    assert await finds_it(chat) and not draft.exists()
    assert "note 5" in (await chat.mention("ben", "general", "/memory note Tea is at four")).reply


@pytest.mark.parametrize("spelt", [KEY.text + "\n", f"\ufeff{KEY.text.rstrip('=')}\r\n"])
async def test_the_key_can_come_from_a_file(start_chat, spelt):
    await confide(await start_chat(**KEYED))
    Path("secret").write_text(spelt, encoding="utf-8")
    assert await finds_it(await start_chat(CONFIDANT_KEY_FILE="secret"))


async def test_a_key_file_that_changes_under_a_running_bot_gives_no_backup_another_key(
    start_core, backup_dir, monkeypatch
):
    monkeypatch.setattr(backups, "LOOK_SECONDS", 0.02)
    Path("secret").write_text(KEY.text)
    await start_core(CONFIDANT_KEY_FILE="secret")
    await until(lambda: backups.kept_in(backup_dir))
    Path("secret").write_text(OTHER_KEY.text)
    [first] = backups.kept_in(backup_dir)
    first.unlink()
    await until(lambda: backups.kept_in(backup_dir))
    [second] = backups.kept_in(backup_dir)
    assert encryption.label_in(second.read_bytes()[: encryption.LABEL_BYTES]) == KEY.label


async def test_a_qdrant_server_finds_by_speaker_and_is_sent_no_id(start_chat, start_core, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with QdrantStandIn() as qdrant:
        chat = await start_chat(**KEYED, **qdrant.environment)
        await chat.set_mode("hideout", "share")
        for name, text in [("Wombat", "I keep bees"), ("Quill", "I keep goats")]:
            await chat.chatter(name.lower(), "hideout", text, name=name)
        await chat.settle()
        for name, text in [("Wombat", "I keep bees"), ("Quill", "I keep goats")]:
            found = await chat.mention(name.lower(), "hideout", "/memory search What do I keep?", name=name)
            assert found.texts[0] == text
        await start_core.stop()
        sent = str(qdrant.calls)
    assert "traits" in sent
    assert not [word for word in ("wombat", "hideout", name_hash("wombat")) if str(word) in sent]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"CONFIDANT_KEY": "hunter2"}, "CONFIDANT_KEY is not valid .write 32 bytes"),
        ({"CONFIDANT_KEY_FILE": "nowhere"}, "cannot be read"),
        ({"CONFIDANT_KEY_FILE": __file__}, "holds no key"),
        ({"CONFIDANT_KEY_FILE": "secret", **KEYED}, "remove one"),
    ],
)
async def test_a_bad_key_is_refused_before_anything_is_stored(command, data_dir, settings, cause):
    with pytest.raises(SetupError, match=cause):
        await command("reindex", **settings)
    assert not (data_dir / storage.DATABASE_FILE).exists()


@pytest.mark.both_databases
async def test_a_rotation_covers_the_automatic_backups_and_the_journal(
    start_chat, start_core, command, tmp_path
):
    chat = await start_chat(**KEYED)
    await confide(chat)
    await chat.direct("ben", "/remember Keeps bees")
    await command("backup", **KEYED)
    await command("backup", "by-hand", **KEYED)
    await chat.forget("ben", "bees")
    with pytest.raises(SetupError, match="in use"):
        await command("key", "rotate", **KEYED)
    await start_core.stop()
    printed = await command("key", "rotate", **KEYED)
    new = {"CONFIDANT_KEY": printed.split()[-1]}
    assert "needs the old key" in printed
    with pytest.raises(SetupError, match="before a rotation"):
        await start_core(**KEYED)
    assert await command("key", "rotate", **KEYED) == printed  # For a host who lost that output.
    assert await finds_it(await start_chat(**new))
    with pytest.raises(SetupError, match="another key"):
        await start_core(**KEYED)

    Path("old").write_text(KEY.text)
    for name, words in [("a", []), ("b", ["by-hand", "--old-key-file", "old"])]:
        elsewhere = {**new, "CONFIDANT_DATA_DIR": str(tmp_path / name), "CONFIDANT_DATABASE_URL": ""}
        await command("restore", *words, **elsewhere)
        chat = await start_chat(**elsewhere | {"CONFIDANT_DATABASE_URL": None})
        assert await finds_it(chat) and await chat.facts("ben") == []


async def test_a_rotation_that_missed_the_backups_spoils_no_later_one(
    start_chat, start_core, command, backup_dir, data_dir
):
    await confide(await start_chat(**KEYED))
    await start_core.stop()
    with pytest.raises(SetupError, match="mount its disk"):
        await command("key", "rotate", **KEYED, CONFIDANT_BACKUP_DIR="unmounted")
    new = {"CONFIDANT_KEY": (await command("key", "rotate", **KEYED, CONFIDANT_BACKUP_DIR="")).split()[-1]}
    await start_core(**new)
    await command("backup", **new)
    await start_core.stop()
    shutil.rmtree(data_dir)
    assert "may have come back" not in await command("restore", **new)


@pytest.mark.parametrize("step", [(sqlcipher, "encrypt"), (backups.BackupFolder, "encrypt_all")])
async def test_a_rotation_that_was_cut_short_is_finished_and_written_to_the_env_file(
    start_chat, start_core, command, monkeypatch, data_dir, step
):
    Path(".env").write_text(f"CONFIDANT_KEY={KEY.text}\n")
    await confide(await start_chat())
    await command("backup")
    await start_core.stop()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(*step, lambda *_: 1 / 0)
        await command("key", "rotate")
    await command("key", "rotate")
    assert EnvFile.read().values["CONFIDANT_KEY"] != KEY.text
    shutil.rmtree(data_dir)
    await command("restore")
    assert await finds_it(await start_chat())


@pytest.mark.parametrize("settings", [KEYED, {}], ids=["with a key", "without"])
@pytest.mark.parametrize("source", ["data", "backup.jsonl.gz", "confidant-facts.json"])
@pytest.mark.parametrize("version", ["format-1", "format-2"])
async def test_what_earlier_releases_stored_opens_whole(
    start_chat, command, data_dir, version, source, settings
):
    stored = FIXTURES / version / source
    export = json.loads((stored.parent / "confidant-facts.json").read_text(encoding="utf-8"))
    owner = export["person"]["id"]
    if source == "data":
        shutil.copytree(stored, data_dir)
    elif source.startswith("backup"):
        await command("restore", str(stored), **settings)
    chat = await start_chat(**settings)
    if source.endswith(".json"):
        await chat.direct(owner, "/memory import", file=str(stored))
        await chat.press(owner, "Import")
    facts = {fact["text"] for fact in export["facts"] if not fact.get("replaced_at")}
    assert facts and set(await chat.facts(owner)) == facts
    assert bool(readable(data_dir, *facts)) is not bool(settings)


def encrypted(data, piece):
    file = io.BytesIO()
    with encryption.encrypting(file, KEY) as sealed:
        for start in range(0, len(data), piece):
            sealed.write(data[start : start + piece])
    return file.getvalue()


def decrypted(data):
    file = io.BytesIO(data)
    file.name = "file"
    return encryption.decrypting(io.BufferedReader(file), KEY).read()


@given(st.integers(0, 3), st.integers(-2, 2), st.integers(1000, 200_000), st.floats(0, 1, exclude_max=True))
def test_a_file_of_any_length_comes_back_and_no_change_to_it_passes(chunks, more, piece, where):
    data = np.random.default_rng(piece).bytes(max(0, chunks * encryption.CHUNK_BYTES + more))
    sealed = encrypted(data, piece)
    assert decrypted(sealed) == data
    at = encryption.LABEL_BYTES + int(where * (len(sealed) - encryption.LABEL_BYTES))
    without_last_chunk = sealed[: -(len(data) % encryption.CHUNK_BYTES) - 17]
    for changed in (
        sealed[:at],
        without_last_chunk,
        sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :],
    ):
        with pytest.raises(TamperedError):
            decrypted(changed)


async def test_a_new_key_is_random_and_is_taken(command):
    assert Key.parse(await command("key", "new")) != Key.parse(await command("key", "new"))
