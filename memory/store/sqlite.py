"""The default database: one file, one writer.

Through SQLAlchemy a query crosses to aiosqlite's thread four times, and each crossing costs more than an
indexed read. So a hot statement is compiled once. In a transaction it goes straight to aiosqlite. Outside
one it runs on the event loop, which is safe because in WAL mode a reader never waits for a writer.
"""

import asyncio
import sqlite3
from collections import namedtuple
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import aiosqlite
from sqlalchemy import URL, Executable, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from memory.store.database import Database, Rows, Transaction, Values

BUSY_SECONDS = 30
CHECKPOINT_TRIES = 20
PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON", "foreign_keys=ON")


class _Held(NamedTuple):
    connection: AsyncConnection
    driver: aiosqlite.Connection


class SqliteTransaction(Transaction):
    def __init__(self, held: _Held) -> None:
        super().__init__(held.connection)
        self._driver = held.driver

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if _is_hot(statement):
            sql, given, row = _prepared(statement, values or {})
            return list(map(row._make, await self._driver.execute_fetchall(sql, given)))
        return await super().fetch(statement, values)


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(
            create_async_engine(
                URL.create("sqlite+aiosqlite", database=str(path)),
                isolation_level="AUTOCOMMIT",
                skip_autocommit_rollback=True,
                hide_parameters=True,
                pool_size=6,
                max_overflow=0,
                connect_args={"timeout": BUSY_SECONDS},
            )
        )
        event.listen(self.engine.sync_engine, "connect", _configure)
        # SQLite makes a second writer sleep and poll. A lock hands over at once.
        self._writing = asyncio.Lock()
        self._writer: _Held | None = None
        self._path = path
        self._reader: sqlite3.Connection | None = None

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        if not _is_hot(statement):
            return await super().fetch(statement, values)
        self._reader = self._reader or sqlite3.connect(self._path, isolation_level=None)
        sql, given, row = _prepared(statement, values or {})
        return list(map(row._make, self._reader.execute(sql, given)))

    @asynccontextmanager
    async def write(self, *, concurrent: bool = False) -> AsyncIterator[Transaction]:
        async with self._writing:
            held = await self._connected_writer()
            transaction = SqliteTransaction(held)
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
        if self._reader:
            self._reader.close()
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
