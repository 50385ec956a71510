"""SQLite, the default database: one file, one writer.

Everything that can wait for a lock runs in aiosqlite's threads. The work of a message's path takes a shortcut,
since it needs less time than handing it to a thread: statements marked `hot` are compiled once, and they and the
small `concurrent` transactions run on the event loop. Their connection never waits. If the database is busy, the
work goes to a thread after all.
"""

import asyncio
import shutil
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlcipher3
from sqlalchemy import URL, Executable, event, text
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from memory.encryption import Key
from memory.store import plans, sqlcipher
from memory.store.database import Database, Rows, Transaction, Values
from memory.store.disk import MEGABYTE, RESERVE, require_room

BUSY_SECONDS = 30
CHECKPOINT_TRIES = 20
CHECKPOINT_EVERY = 150  # Small writes.
CACHE_KILOBYTES = 8000
SPARE_FILE = "spare-room"
SPARE_BYTES = 2 * MEGABYTE
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON", "foreign_keys=ON")
ERRORS = (sqlite3.Error, sqlcipher3.Error)

# Without an adapter, a driver raises and catches errors for each of these that it binds.
for _driver in (sqlite3, sqlcipher3):
    _driver.register_adapter(type(None), {None: None}.get)
    _driver.register_adapter(bool, int)


class SqliteTransaction(Transaction):
    def __init__(self, connection: AsyncConnection, driver: Any) -> None:
        super().__init__(connection)
        self._driver = driver

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if not _is_hot(statement):
            return await super().fetch(statement, values)
        plan, parameters = plans.prepare(statement, values or {})
        return list(map(plan.make_row, await self._driver.execute_fetchall(plan.sql, parameters)))


class LoopTransaction(Transaction):
    """Runs on the event loop from start to end. It has no `connection`, and takes no JSON."""

    def __init__(self, driver: sqlite3.Connection) -> None:
        self._driver = driver

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        return plans.fetch(self._driver, statement, values)

    async def execute(self, statement: Executable, values: Values | Sequence[Values] | None = None) -> int:
        rows = values if isinstance(values, Sequence) else [values or {}]
        plan, _ = plans.prepare(statement, rows[0])
        return self._driver.executemany(plan.sql, map(plan.parameters, rows)).rowcount


class SqliteDatabase(Database):
    def __init__(self, path: Path, key: Key | None = None) -> None:
        super().__init__(
            create_async_engine(
                URL.create("sqlite+aiosqlite", database=str(path)),
                isolation_level="AUTOCOMMIT",
                skip_autocommit_rollback=True,
                hide_parameters=True,
                pool_size=6,
                max_overflow=0,
                connect_args={"timeout": BUSY_SECONDS},
                **({"module": sqlcipher.async_driver(key)} if key else {}),
            )
        )
        event.listen(self.engine.sync_engine, "connect", _configure)
        self._path = path
        self._connect = partial(sqlcipher.connect, path, key) if key else partial(sqlite3.connect, path)
        self._spare = path.with_name(SPARE_FILE)
        self._on_loop: sqlite3.Connection | None = None
        self._small_writes = 0
        # SQLite makes a second writer sleep and poll. A lock hands over at once.
        self._write_lock = asyncio.Lock()

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if _is_hot(statement):
            try:
                return plans.fetch(self._connected(), statement, values)
            except ERRORS as error:
                _require_busy(error)
        return await super().fetch(statement, values)

    @asynccontextmanager
    async def _begin(self, *, concurrent: bool) -> AsyncIterator[Transaction]:
        async with self._write_lock:
            if concurrent and (driver := await self._begun_on_loop()):
                with driver:  # Commits, or rolls back.
                    yield LoopTransaction(driver)
            else:
                async with self._begin_in_thread() as transaction:
                    yield transaction

    async def _begun_on_loop(self) -> sqlite3.Connection | None:
        if shutil.disk_usage(self._path.parent).free < RESERVE:
            return None
        self._small_writes += 1
        if not self._small_writes % CHECKPOINT_EVERY:
            # In a thread, since it waits for the disk. Unlike a commit there, it leaves the loop's cache whole.
            await self.fetch(text("PRAGMA wal_checkpoint(PASSIVE)"))
        try:
            return self._connected().execute("BEGIN IMMEDIATE").connection
        except ERRORS as error:
            _require_busy(error)
        return None

    def _connected(self) -> sqlite3.Connection:
        """Return the loop's one connection. A second would drop its cached pages at each commit of the first."""
        if self._on_loop is None:
            connection = self._connect(timeout=0, isolation_level=None, cached_statements=512)
            _configure(connection, None)
            # A checkpoint and a synced commit wait for the disk, which the event loop must not.
            connection.execute("PRAGMA wal_autocheckpoint=0")
            connection.execute("PRAGMA synchronous=NORMAL")
            connection.execute(f"PRAGMA cache_size=-{CACHE_KILOBYTES}")
            self._on_loop = connection
        return self._on_loop

    @asynccontextmanager
    async def _begin_in_thread(self) -> AsyncIterator[Transaction]:
        async with self.engine.connect() as connection:
            driver: Any = (await connection.get_raw_connection()).driver_connection
            try:
                await self._make_room(driver)
                # The driver would begin only at the first write, after the reads that justify it.
                await driver.execute_fetchall("BEGIN IMMEDIATE")
                yield SqliteTransaction(connection, driver)
                await driver.commit()
            except BaseException:
                # SQLAlchemy closes a connection whose statement was cancelled.
                if not connection.invalidated:
                    await driver.rollback()
                raise

    async def _make_room(self, driver: Any) -> None:
        """Keep writes possible on a nearly full disk, with a spare file that is given up at the last."""
        free = shutil.disk_usage(self._path.parent).free
        if free >= RESERVE:
            if not self._spare.exists():
                self._spare.write_bytes(bytes(SPARE_BYTES))
            return
        if free < SPARE_BYTES // 2:
            self._spare.unlink(missing_ok=True)
        # The log then starts over, where it would otherwise grow by megabytes.
        await driver.execute_fetchall("PRAGMA wal_checkpoint(PASSIVE)")

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[AsyncConnection]:
        async with self.engine.connect() as connection:
            await connection.exec_driver_sql("BEGIN")
            try:
                yield connection
            finally:
                if not connection.invalidated:  # As after a cancelled statement.
                    await connection.exec_driver_sql("ROLLBACK")

    async def scrub(self, tables: Sequence[str]) -> None:
        """Rewrite the file and empty the log, since secure_delete misses the copies that a page split leaves."""
        async with self.engine.connect() as connection:
            try:
                # The rewrite passes through the log, and must not take the last of the room.
                require_room(self._path.parent, self._path.stat().st_size, reserve=MEGABYTE)
                # Only the rewrite must keep writers waiting, and not the copying back that follows it.
                await connection.exec_driver_sql("PRAGMA wal_autocheckpoint=0")
                async with self._write_lock:
                    await connection.exec_driver_sql("VACUUM")
                await connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
                # A long reader, such as a backup, must not stall the bot.
                await connection.exec_driver_sql("PRAGMA busy_timeout=100")
                await self._truncate_log(connection)
            finally:
                await connection.invalidate()  # So that no writer inherits these settings.

    @retry(
        retry=retry_if_exception_type(TimeoutError),
        wait=wait_fixed(0.5),
        stop=stop_after_attempt(CHECKPOINT_TRIES),
        reraise=True,
    )
    async def _truncate_log(self, connection: AsyncConnection) -> None:
        async with self._write_lock:
            busy = (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar()
        if busy:
            raise TimeoutError("A reader still holds the log.")

    async def close(self) -> None:
        if self._on_loop:
            self._on_loop.close()
            self._on_loop = None
        await super().close()


def _require_busy(error: Exception) -> None:
    """Raise unless another program has a lock, or a log is being recovered. A thread can wait for that."""
    if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
        raise error


def _configure(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for pragma in PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _is_hot(statement: Executable) -> bool:
    return "hot" in statement.get_execution_options()
