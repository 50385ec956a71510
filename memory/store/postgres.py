"""PostgreSQL, which several processes can share.

Every transaction takes one advisory lock. Those on a message's path share it. All others hold it alone,
as on SQLite, so an erasure sees every reply that was stored before it and none can slip in behind.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import Table, make_url, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from memory.errors import SetupError, describe
from memory.store.database import Database, Transaction

log = logging.getLogger(__name__)

WRITE_LOCK, PROCESS_LOCK = 0x636F6E66, 0x636F6E67  # Keys of advisory locks.
LOCK_CHECK_SECONDS = 1.0
LOCK_CHECK_TIMEOUT = 30
MAX_REWRITE_BYTES = 500 * 1024 * 1024  # A larger table would be locked for too long.


class PostgresTransaction(Transaction):
    def upsert(self, table: Table) -> Any:
        return postgresql.insert(table)


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        address = make_url(url).set(drivername="postgresql+asyncpg")
        if ssl := address.query.get("sslmode"):  # Providers hand out libpq's name for it.
            address = address.difference_update_query(["sslmode"]).update_query_dict({"ssl": str(ssl)})
        super().__init__(
            create_async_engine(
                address,
                isolation_level="AUTOCOMMIT",
                hide_parameters=True,
                pool_size=12,
                max_overflow=0,
                pool_pre_ping=True,
                # A process that freezes must not keep the others waiting for ever.
                connect_args={
                    "timeout": 5,
                    "server_settings": {"idle_in_transaction_session_timeout": "120s"},
                },
            )
        )

    @asynccontextmanager
    async def _begin(self, *, concurrent: bool) -> AsyncIterator[Transaction]:
        lock = "pg_advisory_xact_lock_shared" if concurrent else "pg_advisory_xact_lock"
        async with self.engine.connect() as connection:
            driver: Any = (await connection.get_raw_connection()).driver_connection
            try:
                await driver.execute(f"BEGIN; SELECT {lock}({WRITE_LOCK})")
                yield PostgresTransaction(connection)
                await driver.execute("COMMIT")
            except BaseException:
                if not connection.invalidated:
                    await _roll_back(connection, driver)
                raise

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[AsyncConnection]:
        async with self.engine.connect() as connection:
            yield await connection.execution_options(isolation_level="REPEATABLE READ")

    @asynccontextmanager
    async def presence(self, *, sole: bool) -> AsyncIterator[bool]:
        """Register this process, and yield False if that conflicts with one that needs sole use.

        A restart of the server drops the lock, so it is taken again. If another process was quicker, the
        calling task is cancelled, and leaves with a SetupError.
        """
        lock = _ProcessLock(self.engine, sole=sole)
        try:
            if not await lock.take():
                yield False
                return
            keeper = asyncio.create_task(lock.keep(asyncio.current_task()))
            try:
                yield True
            finally:
                if not keeper.cancel():
                    raise SetupError(
                        "The connection to PostgreSQL was lost, and another Confidant took the database "
                        "meanwhile: stop that one, then start this one again."
                    ) from None
                await asyncio.wait([keeper])
        finally:
            await lock.release()

    async def scrub(self) -> None:
        """Rewrite the tables that hold text, since a plain VACUUM only frees the space."""
        async with self.engine.connect() as connection:
            try:
                # Behind a backup, a waiting VACUUM FULL would hold up every query after it.
                await connection.exec_driver_sql("SET lock_timeout = '2s'")
                for table in ("offers", "tellings", "memories"):
                    size = await connection.scalar(text(f"SELECT pg_total_relation_size('{table}')"))
                    vacuum = "VACUUM FULL" if size <= MAX_REWRITE_BYTES else "VACUUM"
                    await connection.exec_driver_sql(f"{vacuum} {table}")
            finally:
                await connection.invalidate()  # So that the timeout goes back into no pool.


class _ProcessLock:
    """An advisory lock, which lasts as long as the connection that took it."""

    def __init__(self, engine: AsyncEngine, *, sole: bool) -> None:
        self._engine = engine
        self._function = "pg_try_advisory_lock" if sole else "pg_try_advisory_lock_shared"
        self._connection: AsyncConnection | None = None

    async def take(self) -> bool:
        self._connection = await self._engine.connect()
        return bool(await self._connection.scalar(text(f"SELECT {self._function}({PROCESS_LOCK})")))

    async def keep(self, owner: asyncio.Task[Any] | None) -> None:
        """Take the lock again whenever its connection is lost. Cancel `owner` if another process has it."""
        while True:
            await asyncio.sleep(LOCK_CHECK_SECONDS)
            was_held = self._connection is not None
            try:
                async with asyncio.timeout(LOCK_CHECK_TIMEOUT):
                    if self._connection:
                        await self._connection.scalar(text("SELECT 1"))
                    elif await self.take():
                        log.warning("PostgreSQL is back, and the lock is held again.")
                    else:
                        break
            except Exception as error:
                if was_held:
                    log.warning("The lock in PostgreSQL is lost, and will be retaken: %s", describe(error))
                await self.release()
        if owner:
            owner.cancel()

    async def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.invalidate()  # The lock ends with the connection.
            await connection.close()


async def _roll_back(connection: AsyncConnection, driver: Any) -> None:
    try:
        await driver.execute("ROLLBACK")
    except BaseException:
        await connection.invalidate()  # Or it would go back into the pool in mid-transaction.
        raise
