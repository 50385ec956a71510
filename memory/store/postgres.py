"""PostgreSQL, which several processes can share.

Every transaction takes one advisory lock. Those on a message's path share it. All others hold it alone,
as on SQLite, so an erasure sees every reply that was stored before it and none can slip in behind.
"""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import URL, Table, make_url, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from memory.errors import SetupError, describe
from memory.store.database import Database, Transaction

log = logging.getLogger(__name__)

WRITE_LOCK, PROCESS_LOCK = 0x636F6E66, 0x636F6E67  # Keys of advisory locks.
LOCK_CHECK_SECONDS = 1.0
LOCK_CHECK_TIMEOUT = 30
OLDER_TRANSACTIONS_SECONDS = 5
MAX_REWRITE_BYTES = 500 * 1024 * 1024  # A larger table would be locked for too long.
# A URL's parameters that SQLAlchemy or asyncpg takes as arguments.
ARGUMENTS = ("host", "port", "user", "password", "database", "ssl", "prepared_statement_cache_size")
# Those of other clients. asyncpg would send them as settings, which the server refuses.
IGNORED = (
    "channel_binding",
    "connection_limit",
    "fallback_application_name",
    "gssencmode",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "pgbouncer",
    "pool_timeout",
    "sslcompression",
    "sslsni",
    "supa",
    "uselibpqcompat",
)
CONNECT_SECONDS = 5


class PostgresTransaction(Transaction):
    def upsert(self, table: Table) -> Any:
        return postgresql.insert(table)


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        address, arguments = _for_asyncpg(url)
        # A process that freezes must not keep the others waiting for ever.
        arguments["server_settings"] = {"idle_in_transaction_session_timeout": "120s"}
        engine = create_async_engine(
            address,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=12,
            max_overflow=0,
            pool_pre_ping=True,
            connect_args=arguments,
        )
        super().__init__(engine)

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

    async def scrub(self, tables: Sequence[str]) -> None:
        """Rewrite the tables, since a plain VACUUM only frees the space."""
        async with self.engine.connect() as connection:
            try:
                outlasted = await _outlast_older_transactions(connection)
                # Behind a backup, a waiting VACUUM FULL would hold up every query after it.
                await connection.exec_driver_sql("SET lock_timeout = '2s'")
                for table in tables:
                    size = await connection.scalar(text(f"SELECT pg_total_relation_size('{table}')"))
                    vacuum = "VACUUM FULL" if size <= MAX_REWRITE_BYTES else "VACUUM"
                    await connection.exec_driver_sql(f"{vacuum} {table}")
            finally:
                await connection.invalidate()  # So that the timeout goes back into no pool.
        if not outlasted:  # So that the job is tried again.
            raise TimeoutError("An older transaction still holds deleted rows.")


async def _outlast_older_transactions(connection: AsyncConnection) -> bool:
    """Wait a little for older transactions, and return whether they have all ended.

    A rewrite keeps each deleted row that one of them might still read.
    """
    now = await connection.scalar(text("SELECT txid_snapshot_xmax(txid_current_snapshot())"))
    ended = text(
        "SELECT txid_snapshot_xmin(txid_current_snapshot()) >= :now AND NOT EXISTS (SELECT FROM pg_stat_activity"
        " WHERE datname = current_database() AND age(backend_xmin) > age(CAST(CAST(:short AS text) AS xid)))"
    )
    for _ in range(OLDER_TRANSACTIONS_SECONDS * 10):
        if await connection.scalar(ended, {"now": now, "short": str(now % 2**32)}):
            return True
        await asyncio.sleep(0.1)
    return False


def _for_asyncpg(url: str) -> tuple[URL, dict[str, Any]]:
    """Return the address and connection arguments for a URL as providers print it, which is for libpq."""
    address = make_url(url).set(drivername="postgresql+asyncpg")
    query = {name: values[-1] for name, values in address.normalized_query.items() if name not in ARGUMENTS}
    seconds = query.pop("connect_timeout", str(CONNECT_SECONDS))
    if not seconds.isdecimal():
        raise SetupError("connect_timeout in CONFIDANT_DATABASE_URL must be a whole number of seconds.")
    arguments: dict[str, Any] = {"timeout": int(seconds) or None}
    if query.get("channel_binding") == "require":
        if query.get("sslmode") in (None, "allow", "prefer"):
            query["sslmode"] = "require"
        if query["sslmode"] != "verify-full" and query.get("sslrootcert") != "system":
            log.warning(
                "The PostgreSQL driver has no channel binding. To verify the server, put "
                "sslmode=verify-full&sslrootcert=system in CONFIDANT_DATABASE_URL."
            )
    if query.get("sslrootcert") == "system":  # asyncpg would look for a file of that name.
        arguments["ssl"] = context = ssl.create_default_context()
        if certificate := query.get("sslcert"):
            context.load_cert_chain(certificate, query.get("sslkey"), query.get("sslpassword"))
    # In a DSN, asyncpg reads libpq's names itself, and sends the rest to the server as settings.
    if passed := {name: value for name, value in query.items() if name not in IGNORED}:
        arguments["dsn"] = f"postgresql://?{urlencode(passed)}"
    return address.difference_update_query(set(address.query).difference(ARGUMENTS)), arguments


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
