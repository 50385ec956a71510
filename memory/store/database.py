"""Connections and transactions."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from sqlalchemy import URL, Executable, Row, Table, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

T = TypeVar("T")
Values = Mapping[str, Any]
Rows = Sequence[Row[*tuple[Any, ...]]]

SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON", "foreign_keys=ON")


def in_batches(values: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """A statement takes a limited number of parameters."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class Reader(Protocol):
    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows: ...


class Transaction:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self.queued_jobs = False

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        return (await self.connection.execute(statement, values)).all()

    async def execute(self, statement: Executable, values: Values | Sequence[Values] | None = None) -> int:
        """Run a statement, and count the rows that it changed."""
        return (await self.connection.execute(statement, values)).rowcount

    def upsert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)


class Database:
    def __init__(self, engine: AsyncEngine) -> None:
        self.engine = engine
        self.on_jobs_queued: Callable[[], None] = lambda: None
        # SQLite has one writer, and makes the others sleep and poll. A lock hands over at once.
        self._writer = asyncio.Lock()

    @classmethod
    def sqlite(cls, path: Path) -> Self:
        engine = create_async_engine(
            URL.create("sqlite+aiosqlite", database=str(path)),
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            hide_parameters=True,
            max_overflow=0,
            connect_args={"timeout": 30},
        )

        @event.listens_for(engine.sync_engine, "connect")
        def configure(connection: Any, _: object) -> None:
            cursor = connection.cursor()
            for pragma in SQLITE_PRAGMAS:
                cursor.execute(f"PRAGMA {pragma}")
            cursor.close()

        return cls(engine)

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        async with self.engine.connect() as connection:
            return (await connection.execute(statement, values)).all()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Transaction]:
        """A transaction in which what was read still holds at the commit."""
        async with self._writer, self.engine.connect() as connection:
            driver: Any = (await connection.get_raw_connection()).driver_connection
            transaction = Transaction(connection)
            try:
                # The driver would begin only at the first write, after the reads that justify it.
                await driver.execute_fetchall("BEGIN IMMEDIATE")
                yield transaction
                await driver.commit()
            except BaseException:
                if not connection.invalidated:
                    await driver.rollback()
                raise
        if transaction.queued_jobs:
            self.on_jobs_queued()

    async def close(self) -> None:
        await self.engine.dispose()
