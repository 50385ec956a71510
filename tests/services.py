"""Real PostgreSQL and Redis, named by TEST_POSTGRES_URL (a superuser's) and TEST_REDIS_URL."""

import asyncio
import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import asyncpg
import pytest
from yarl import URL

DATABASE_OF_FOLDER = {}


def address(name):
    if url := os.environ.get(name):
        return URL(url)
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not set, and CI may not skip the tests that need it")
    return pytest.skip(f"{name} is not set, so this did not run against that service")


async def query(url, sql, *values):
    connection = await asyncpg.connect(str(url))
    try:
        return await connection.fetch(sql, *values)
    finally:
        await connection.close()


@asynccontextmanager
async def new_database():
    server, name = address("TEST_POSTGRES_URL"), f"confidant_test_{secrets.token_hex(6)}"
    await query(server, f"CREATE DATABASE {name}")
    try:
        yield str(server.with_path(name))
    finally:
        await query(server, f"DROP DATABASE {name} WITH (FORCE)")


def postgres_files_holding(url, text):
    async def scan():
        await query(url, "CHECKPOINT")
        return await query(
            url,
            "SELECT name FROM pg_database, pg_ls_dir('base/' || oid) AS name WHERE datname = current_database()"
            " AND position($1 IN pg_read_binary_file('base/' || oid || '/' || name, 0, 99999999, true)) > 0",
            text.encode(),
        )

    with ThreadPoolExecutor() as thread:
        return [row["name"] for row in thread.submit(asyncio.run, scan()).result()]


class Cable:
    """Leads to a service, and can be pulled out: to the bot, that is the service going down."""

    def __init__(self, url):
        self._target, self._writers, self.plugged = URL(url), set(), True

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = str(
            self._target.with_host("127.0.0.1").with_port(self._server.sockets[0].getsockname()[1])
        )
        return self

    async def __aexit__(self, *_):
        self.pull()
        self._server.close()

    def pull(self):
        self.plugged = False
        for writer in self._writers:
            writer.transport.abort()

    async def _relay(self, reader, writer):
        if not self.plugged:
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection(self._target.host, self._target.port)
        self._writers |= {writer, far_writer}
        return await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()
