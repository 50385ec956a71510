"""Damaged, read-only and full storage, a lost lock, and commands that are cut short."""

import asyncio
import os
import shutil
import signal
import sys
from asyncio.subprocess import PIPE
from types import SimpleNamespace

import asyncpg
import pytest

from adapters.cli.doctor import storage as doctor
from bot.settings import Settings
from memory.errors import SetupError
from memory.index.edge import EdgeIndex
from memory.store.disk import MEGABYTE, DiskFullError
from memory.store.postgres import PROCESS_LOCK
from tests import services
from tests.process import PATIENCE, confidant, logged

BEES = "Keeps bees on the roof"
# The command line, which stops for good once its draft is written.
STALLING = """
import time
from adapters.cli.main import main
from memory.lifecycle import backup

def stalling(work):
    async def stall(*arguments, **options):
        await work(*arguments, **options)
        print("written", flush=True)
        time.sleep(120)
    return stall

backup.write, backup.restore = stalling(backup.write), stalling(backup.restore)
main()
"""


@pytest.fixture
async def backup(start_chat, start_core, command, tmp_path):
    """The backup of a bot that is now stopped."""
    chat = await start_chat()
    for text in (BEES, *(f"Locker {number} holds the spare cables" for number in range(20))):
        await chat.direct("ana", f"/remember {text}")
    await chat.settle()
    await start_core.stop()
    await command("backup", str(tmp_path / "backup.gz"))
    return tmp_path / "backup.gz"


async def found(chat, words):
    return (await chat.direct("ana", f"/memory search {words}")).texts


@pytest.mark.parametrize(
    "file",
    ["vectors/chunk_0.mmap", "quantized_data/chunk_0.mmap", "payload_storage/page_0.dat", "store/page_0.dat"],
)
async def test_an_index_file_cut_short_fails_doctor_and_is_rebuilt_at_start(
    backup, data_dir, variables, start_chat, file
):
    (path,) = (data_dir / "index").rglob(file)
    os.truncate(path, 100)
    with pytest.raises(SetupError, match=r"damaged.*confidant reindex"):
        await doctor.index(Settings(**variables))
    assert (await found(await start_chat(), "bees"))[0] == BEES


async def test_damage_that_the_start_misses_is_repaired_at_the_first_failed_search(
    backup, data_dir, variables, start_chat, monkeypatch
):
    monkeypatch.setattr(EdgeIndex, "_try_searching", lambda _: None)
    os.truncate(next((data_dir / "index").rglob("vectors/chunk_0.mmap")), 100)
    with pytest.raises(SetupError, match="damaged"):
        await doctor.index(Settings(**variables))
    chat = await start_chat()
    assert "Nothing is lost" in (await chat.direct("ana", "/memory search bees")).reply
    await chat.settle()
    assert (await found(chat, "bees"))[0] == BEES


@pytest.mark.parametrize("lose", [lambda file: file.write_bytes(b""), lambda file: file.unlink()])
async def test_a_lost_database_is_refused_until_it_is_restored(
    backup, data_dir, variables, command, start_chat, lose
):
    def files():
        return {p: (p.stat().st_size, p.stat().st_mtime_ns) for p in data_dir.rglob("*") if p.name != "lock"}

    lose(data_dir / "confidant.db")
    before = files()
    for attempt in (start_chat, lambda: command("backup"), lambda: doctor.database(Settings(**variables))):
        with pytest.raises(SetupError, match="confidant restore"):
            await attempt()
    assert files() == before
    await command("restore", str(backup))
    assert (await found(await start_chat(), "bees"))[0] == BEES


async def test_an_empty_file_in_a_new_folder_is_a_new_install(data_dir, start_chat):
    data_dir.mkdir()
    (data_dir / "confidant.db").touch()
    assert "Remembered" in (await (await start_chat()).direct("ana", f"/remember {BEES}")).reply


async def test_a_nearly_full_disk_pauses_indexing_alone(
    backup, data_dir, variables, start_chat, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=MEGABYTE))
        chat = await start_chat()
        await chat.direct("ana", "/remember Plays the oboe")
        assert "Plays the oboe" not in await found(chat, "oboe")
        assert (await found(chat, "bees"))[0] == BEES
        await chat.forget("ana", "bees")
        await chat.settle()
        assert BEES not in await found(chat, "bees")
        assert caplog.text.count("nearly full, with 1.0 MB left") == 1
        with pytest.raises(DiskFullError, match="free at least 8 MB"):
            await doctor.database(Settings(**variables))
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        await chat.forget("ana", "locker")
        assert not (data_dir / "spare-room").exists()
    await chat.settle()
    assert (data_dir / "spare-room").exists()
    assert (await found(chat, "oboe"))[0] == "Plays the oboe"


@pytest.mark.parametrize("name", ["confidant.db", "index", "chunk_0.mmap"])
async def test_a_read_only_file_is_named_in_one_sentence(backup, data_dir, environment, name):
    path = min(data_dir.rglob(name))
    path.chmod(0o555)
    # Root may write to anything, unless it gives that up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = (*unprivileged, sys.executable, "-m", "adapters.cli", "chat", "--json")
    process = await asyncio.create_subprocess_exec(*command, env=environment, stdin=PIPE, stderr=PIPE)
    _, errors = await process.communicate(b"")
    path.chmod(0o755)
    (sentence,) = errors.decode().splitlines()
    assert process.returncode == 1
    assert sentence.startswith(f"{path} is not writable: give it to")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("action", ["backup", "restore"])
async def test_a_command_that_is_cut_short_leaves_no_copy(
    backup, environment, start_core, tmp_path, action, ending
):
    def drafts():
        return list(tmp_path.rglob(".confidant-*"))

    arguments = ["backup", "second.gz"] if action == "backup" else ["restore", "--overwrite", str(backup)]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", STALLING, *arguments, env=environment, stdout=PIPE
    )
    try:
        assert await process.stdout.readline() == b"written\n"
        if action == "backup":
            await start_core()  # A start leaves a running backup alone.
        assert len(drafts()) == 2  # The folder, and the note of where it is.
    finally:
        process.send_signal(ending)
        await process.wait()
    assert process.returncode == -ending
    if ending == signal.SIGKILL:
        assert drafts()
        await start_core()
    assert drafts() == []
    assert not (tmp_path / "second.gz").exists()


DROP_THE_LOCK = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objid = {PROCESS_LOCK}
    AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


async def test_a_lost_lock_is_taken_again_or_the_process_stops(environment, postgres, start_core):
    shared = {"CONFIDANT_DATABASE_URL": postgres}
    async with confidant(environment | shared, "worker") as process:
        await logged(process, "Running the background jobs")
        await services.query(postgres, DROP_THE_LOCK)
        await logged(process, "the lock is held again")
        with pytest.raises(SetupError, match="database is in use"):
            await start_core(**shared, CONFIDANT_DATA_DIR="other")

        rival = await asyncpg.connect(postgres, timeout=PATIENCE)
        try:
            await rival.execute(f"{DROP_THE_LOCK}; SELECT pg_advisory_lock({PROCESS_LOCK})")
            _, errors = await process.communicate()
        finally:
            await rival.close()
    assert process.returncode == 1
    assert "another Confidant took the database" in errors.decode()
    assert "Traceback" not in errors.decode()
