"""Checks of the database and the index. They never migrate or rebuild, and are safe beside a running bot."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Executable, create_engine
from sqlalchemy.exc import DatabaseError

from adapters.cli.doctor_check import NotCheckedError
from adapters.cli.wiring import DATABASE_FILE
from bot.settings import Settings
from bot.wording import counted
from memory.errors import SetupError
from memory.index import documents
from memory.index.edge import STAMP_FILE, EdgeIndex
from memory.index.embedder import DEFAULT_MODEL
from memory.store import jobs, marks, memories, migrations
from memory.store.database import Rows, Values

REINDEX = "stop the bot and run `confidant reindex`"


class _Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        return self._connection.execute(statement, values).all()


async def database(settings: Settings) -> str:
    path = settings.data_dir / DATABASE_FILE
    _check_writable(path)
    if not path.exists():
        return f"None yet. The first start creates it in {settings.data_dir}."
    try:
        with _read_only(path) as connection:
            sound = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
            revision = MigrationContext.configure(connection).get_current_revision()
    except DatabaseError as error:
        raise SetupError(f"{path} cannot be read ({error.orig}): restore it from a backup.") from None
    if not sound:
        raise SetupError(f"{path} is damaged: restore it from a backup.")
    scripts = ScriptDirectory(Path(migrations.__file__).parent)
    if revision not in {None, *(script.revision for script in scripts.walk_revisions())}:
        raise SetupError(f"{path} was written by a newer Confidant: upgrade Confidant to open it.")
    outdated = revision != scripts.get_current_head()
    return f"{path} is sound." + " The next start upgrades its format." * outdated


async def index(settings: Settings) -> str:
    if settings.qdrant_url:
        return await _judge(settings, await _server_contents(settings.qdrant_url))
    folder = settings.data_dir / "index"
    if not os.path.isfile(folder / STAMP_FILE):  # noqa: ASYNC240, PTH113  Path.is_file raises without access.
        return await _judge(settings, None)
    try:
        with filelock.FileLock(settings.data_dir / "lock", blocking=False):
            return await _judge(settings, await _embedded_contents(folder))
    except filelock.Timeout:
        raise NotCheckedError("It is in use by a running Confidant, and was not opened.") from None
    except OSError as error:
        raise SetupError(f"{folder} cannot be used ({error.strerror}): check its permissions.") from None


async def _embedded_contents(folder: Path) -> tuple[str, int]:
    """What it was built with, and how many memories it holds."""
    stamp, embedded = (folder / STAMP_FILE).read_bytes().decode(errors="replace"), EdgeIndex(folder)
    try:
        if not await embedded.open(stamp, 0):
            raise SetupError(f"It is damaged, though no memory is lost: {REINDEX}.")
        return stamp, await embedded.count()
    finally:
        await embedded.close()


async def _server_contents(url: str) -> tuple[str, int] | None:
    # Imported only if used: it takes a second and 40 MB.
    from qdrant_client import AsyncQdrantClient
    from qdrant_client.http.exceptions import ApiException

    from memory.index.server import ServerIndex

    client = AsyncQdrantClient(url, check_compatibility=False, timeout=15)
    try:
        if not await client.collection_exists("confidant"):
            return None
        metadata = (await client.get_collection("confidant")).config.metadata or {}
        return str(metadata.get("built_with")), await ServerIndex(client).count()
    except ApiException as error:
        raise SetupError(
            f"Qdrant did not answer ({type(error).__name__}): check QDRANT_URL and that the server runs."
        ) from None
    finally:
        await client.close()


async def _judge(settings: Settings, contents: tuple[str, int] | None) -> str:
    try:
        with _read_only(settings.data_dir / DATABASE_FILE) as connection:
            sql = _Reader(connection)
            store = await marks.get(sql, "store")
            due = await memories.count(sql, memories.IS_SEARCHABLE) - await jobs.count(sql, jobs.INDEX)
    except DatabaseError:
        if contents:
            raise NotCheckedError("It opens, but there is no readable database to compare it with.") from None
        store, due = None, 0
    if contents is None:
        if due > 0:
            raise SetupError(f"It is missing, though no memory is lost: {REINDEX}.")
        return "None yet. The next start creates it."
    stamp, held = contents
    name = settings.embedding_model or DEFAULT_MODEL
    if not (stamp.startswith(f"{name} ") and stamp.endswith(f" recipe {documents.RECIPE} store {store}")):
        return "It was built for another embedder, version or database. The next start rebuilds it."
    if held < due:
        raise SetupError(f"It holds {held:,} of {due:,} memories: {REINDEX}.")
    return f"It holds {counted(held, 'memory', 'memories')}."


def _check_writable(path: Path) -> None:
    # Unlike Path.exists, this does not raise inside a folder that is closed to us.
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise SetupError(f"{nearest} is not a writable folder: set CONFIDANT_DATA_DIR to one that is.")
    if path.exists() and not os.access(path, os.R_OK | os.W_OK):
        raise SetupError(f"{path} is not writable: give it to the user that runs the bot.")


@contextmanager
def _read_only(path: Path) -> Iterator[Connection]:
    address = f"{path.absolute().as_uri()}?mode=ro"
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(address, uri=True))
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()
