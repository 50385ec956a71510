"""A rewrite keeps every deleted row that an older transaction could still read."""

import asyncio

import asyncpg
import pytest

from memory.store import postgres
from tests.chat import files_holding
from tests.services import query

pytestmark = pytest.mark.parametrize("database", ["postgresql"], indirect=True)

SCRUB_IS_WAITING = (
    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    " AND query LIKE '%backend_xmin%'"
)


@pytest.fixture
async def older(chat, database):
    """Another program's open transaction, which began before Ana forgot her message."""
    await chat.direct("ana", "The quokka bites")
    await chat.settle()
    connection = await asyncpg.connect(database["CONFIDANT_DATABASE_URL"])
    await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    await chat.forget("ana", "quokka")
    yield connection
    await connection.close()


async def test_a_scrub_waits_for_an_older_transaction(chat, database, data_dir, older, monkeypatch):
    monkeypatch.setattr(postgres, "OLDER_TRANSACTIONS_SECONDS", 120)
    settling = asyncio.create_task(chat.settle())
    while not (settling.done() or await query(database["CONFIDANT_DATABASE_URL"], SCRUB_IS_WAITING)):
        continue
    assert not settling.done()
    await older.execute("COMMIT")
    await settling
    assert files_holding(data_dir, "quokka") == []


async def test_a_scrub_that_could_not_wait_long_enough_runs_again(chat, data_dir, older, monkeypatch):
    monkeypatch.setattr(postgres, "OLDER_TRANSACTIONS_SECONDS", 1)
    await chat.settle()
    assert files_holding(data_dir, "quokka")
    await older.execute("COMMIT")
    monkeypatch.setattr(postgres, "OLDER_TRANSACTIONS_SECONDS", 120)
    await chat.settle()
    assert files_holding(data_dir, "quokka") == []
