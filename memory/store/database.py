"""The interface that the SQLite and PostgreSQL databases share."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import islice
from typing import Any, Protocol, TypeVar

from sqlalchemy import ColumnElement, Executable, Row, Select, Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

T = TypeVar("T")
E = TypeVar("E", bound=Executable)
Values = Mapping[str, Any]
Rows = Sequence[Row[*tuple[Any, ...]]]


def hot(statement: E) -> E:
    """Mark a module's constant statement as quick, and run for every message. It takes no JSON."""
    return statement.execution_options(hot=True)


def in_batches(values: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Yield lists of at most `size` values. The default fits one statement's parameter limit."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class Sql(Protocol):
    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows: ...


async def fetch_among(
    sql: Sql, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Iterable[object]
) -> Rows:
    """Return the query's rows whose `column` has one of the values, however many those are."""
    return [row for batch in in_batches(values) for row in await sql.fetch(query.where(column.in_(batch)))]


async def scalar(sql: Sql, query: Executable, values: Values | None = None) -> Any:
    """Return the first column of the query's first row, or None if there is no row."""
    rows = await sql.fetch(query, values)
    return rows[0][0] if rows else None


class Transaction:
    queued_jobs = False
    noted: list[tuple[str, Values]] | None = None  # Rows for the journal, by table, if one is kept.

    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        result = await self.connection.execute(statement, values)
        return result.all() if result.returns_rows else []

    async def execute(self, statement: Executable, values: Values | Sequence[Values] | None = None) -> int:
        """Run a statement, and return the number of rows that it changed."""
        return (await self.connection.execute(statement, values)).rowcount

    def upsert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    async def put(self, table: Table, **values: Any) -> None:
        """Insert a row, or give these values to the one that has its primary key."""
        new = self.upsert(table).values(values)
        await self.execute(new.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))


class Database(ABC):
    def __init__(self, engine: AsyncEngine) -> None:
        self.engine = engine
        self.on_jobs_queued: Callable[[], None] = lambda: None
        # Takes a transaction that has noted rows, and gives what to run once it has committed.
        self.journalling: Callable[[Transaction], Awaitable[Callable[[], Awaitable[None]]]] | None = None

    async def fetch(self, statement: Executable, values: Values | None = None) -> Rows:
        async with self.engine.connect() as connection:
            return (await connection.execute(statement, values)).all()

    @asynccontextmanager
    async def write(self, *, concurrent: bool = False) -> AsyncIterator[Transaction]:
        """Open a transaction in which what was read still holds at the commit.

        `concurrent` ones may run beside each other, so they only add a few rows, or change what their job
        owns. A power cut can undo the last of those. All others are on the disk once they commit.
        """
        async with self._begin(concurrent=concurrent) as transaction:
            transaction.noted = [] if self.journalling and not concurrent else None
            yield transaction
            append = await self.journalling(transaction) if self.journalling and transaction.noted else None
        if transaction.queued_jobs:
            self.on_jobs_queued()
        if append:
            await append()

    @abstractmethod
    def _begin(self, *, concurrent: bool) -> AbstractAsyncContextManager[Transaction]:
        """Take the write lock and begin. Commit on leaving, or roll back on an error."""

    @abstractmethod
    def snapshot(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Open a connection that sees one state of the database and blocks no writer."""

    @abstractmethod
    async def scrub(self, tables: Sequence[str]) -> None:
        """Take the bytes of these tables' deleted rows out of the database's files."""

    async def close(self) -> None:
        await self.engine.dispose()
