"""The default database: one file, one writer.

A query through aiosqlite crosses to its thread and back, and on a busy event loop each crossing takes far
longer than an indexed read or a small write. So hot statements, compiled once, and all but bulk transactions
run on the loop itself. They never wait: in WAL mode a reader waits for no writer, and writers
queue for an asyncio lock first. All that can be slow goes through aiosqlite.
"""

import asyncio
from collections import namedtuple
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import aiosqlite
from sqlalchemy import URL, Connection, Executable, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from memory.store.database import Database, Rows, Transaction, Values

BUSY_SECONDS = 30
CHECKPOINT_TRIES = 20
PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON", "foreign_keys=ON")


class _Held(NamedTuple):
    connection: AsyncConnection
    driver: aiosqlite.Connection


class QuickTransaction(Transaction):
    """Runs on the event loop from start to end."""

    def __init__(self, connection: Connection) -> None:
        self._direct = connection
        self.driver: Any = connection.connection.driver_connection

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if _is_hot(statement):
            sql, given, row = _prepared(statement, values or {})
            return list(map(row._make, self.driver.execute(sql, given)))
        result = self._direct.execute(statement, values)
        return result.all() if result.returns_rows else []

    async def execute(self, statement: Executable, values: Values | Sequence[Values] | None = None) -> int:
        return self._direct.execute(statement, values).rowcount


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        options: dict[str, Any] = {
            "isolation_level": "AUTOCOMMIT",
            "skip_autocommit_rollback": True,
            "hide_parameters": True,
            "pool_size": 6,
            "max_overflow": 0,
            "connect_args": {"timeout": BUSY_SECONDS},
        }
        super().__init__(create_async_engine(URL.create("sqlite+aiosqlite", database=str(path)), **options))
        event.listen(self.engine.sync_engine, "connect", _configure)
        # SQLite makes a second writer sleep and poll. A lock hands over at once.
        self._writing = asyncio.Lock()
        self._writer: _Held | None = None
        self._direct = create_engine(URL.create("sqlite", database=str(path)), **options)
        event.listen(self._direct, "connect", _configure)
        self._on_loop: dict[str, Connection] = {}

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if not _is_hot(statement):
            return await super().fetch(statement, values)
        return await self._quick("reading").fetch(statement, values)

    def write(
        self, *, concurrent: bool = False, bulk: bool = False
    ) -> AbstractAsyncContextManager[Transaction]:
        return self._write_in_thread() if bulk else self._write_on_loop()

    def _quick(self, purpose: str) -> QuickTransaction:
        if purpose not in self._on_loop:
            self._on_loop[purpose] = self._direct.connect()
        return QuickTransaction(self._on_loop[purpose])

    @asynccontextmanager
    async def _write_on_loop(self) -> AsyncIterator[Transaction]:
        async with self._writing:
            transaction = self._quick("writing")
            try:
                transaction.driver.execute("BEGIN IMMEDIATE")
                yield transaction
                transaction.driver.commit()
            except BaseException:
                transaction.driver.rollback()
                raise
        if transaction.queued_jobs:
            self.on_jobs_queued()

    @asynccontextmanager
    async def _write_in_thread(self) -> AsyncIterator[Transaction]:
        async with self._writing:
            held = await self._connected_writer()
            transaction = Transaction(held.connection)
            try:
                # The driver would begin only at the first write, after the reads that justify it.
                await held.driver.execute_fetchall("BEGIN IMMEDIATE")
                yield transaction
                await held.driver.commit()
            except BaseException:
                if not held.connection.invalidated:
                    await held.driver.rollback()
                raise
        if transaction.queued_jobs:
            self.on_jobs_queued()

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[AsyncConnection]:
        async with self.engine.connect() as connection:
            await connection.exec_driver_sql("BEGIN")
            try:
                yield connection
            finally:
                await connection.exec_driver_sql("ROLLBACK")

    async def scrub(self) -> None:
        """secure_delete misses the copies that a page split leaves behind, so the file is written anew."""
        async with self.engine.connect() as connection:
            # Only the rewrite must keep writers waiting, and not the copying back that follows it.
            await connection.exec_driver_sql("PRAGMA wal_autocheckpoint=0")
            async with self._writing:
                await connection.exec_driver_sql("VACUUM")
            await connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
            for _ in range(CHECKPOINT_TRIES):
                async with self._writing:
                    # A long reader, such as a backup, must not stall the bot.
                    await connection.exec_driver_sql("PRAGMA busy_timeout=100")
                    busy = (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar()
                    await connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
                if not busy:
                    return
                await asyncio.sleep(0.5)
        raise TimeoutError("A reader still holds the log.")

    async def close(self) -> None:
        while self._on_loop:
            self._on_loop.popitem()[1].close()
        self._direct.dispose()
        if self._writer:
            await self._writer.connection.close()
        await super().close()

    async def _connected_writer(self) -> _Held:
        # SQLAlchemy gives up a connection whose statement was cancelled.
        if self._writer is None or self._writer.connection.invalidated:
            connection = await self.engine.connect()
            driver: Any = (await connection.get_raw_connection()).driver_connection
            self._writer = _Held(connection, driver)
        return self._writer


def _configure(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for pragma in PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _is_hot(statement: Executable) -> bool:
    return "hot" in statement.get_execution_options()


def _prepared(statement: Executable, values: Values) -> tuple[str, dict[str, Any], Any]:
    # Lists are padded with nulls, which match nothing, so that few sizes need compiling.
    sizes = tuple(len(v) // 16 * 16 + 16 if isinstance(v, list) else None for v in values.values())
    sql, constants, row = _compiled(statement, tuple(values), sizes)
    given = {**constants, **values}
    for name, size in zip(values, sizes, strict=True):
        if size:
            given.update(zip(_expanded(name, size), values[name], strict=False))
    return sql, given, row


@lru_cache(1000)
def _expanded(name: str, size: int) -> list[str]:
    return [f"{name}_{number}" for number in range(1, size + 1)]


@lru_cache(1000)
def _compiled(
    statement: Any, names: tuple[str, ...], sizes: tuple[int | None, ...]
) -> tuple[str, Values, Any]:
    """The SQL for lists of these sizes, the values that are written into the statement, and its row type."""
    blanks = {name: None if size is None else [None] * size for name, size in zip(names, sizes, strict=True)}
    state = _template(statement, names).construct_expanded_state(blanks)
    fields = list(getattr(statement, "exported_columns", {}).keys())
    return state.statement, state.parameters, _row_type(tuple(fields))


@lru_cache(100)
def _template(statement: Any, names: tuple[str, ...]) -> Any:
    return statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=list(names))


@lru_cache(100)
def _row_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("Row", fields)
