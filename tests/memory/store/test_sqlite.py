import asyncio
import random
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import bindparam, select

from memory.store import claims, marks, plans, schema, sqlcipher
from memory.store.database import hot
from memory.store.migrations import migrate
from memory.store.sqlite import CHECKPOINT_EVERY, SqliteDatabase

VALUES = hot(select(schema.marks.c.value))


@pytest.fixture
async def database(tmp_path):
    database = SqliteDatabase(tmp_path / "test.db")
    await migrate(database)
    await put(database, "before")
    yield database
    await database.close()


@pytest.fixture
def other_program(database, tmp_path):
    with closing(sqlite3.connect(tmp_path / "test.db", isolation_level=None)) as connection:
        yield connection


async def put(database, value):
    async with database.write() as transaction:
        await marks.put(transaction, "note", value)


async def test_reads_are_answered_while_a_write_waits_for_another_program(database, other_program):
    other_program.execute("BEGIN IMMEDIATE")
    writing = asyncio.create_task(put(database, "after"))
    for _ in range(20):
        assert await marks.get(database, "note") == "before"
        assert await database.fetch(VALUES) == [("before",)]
    assert not writing.done()
    other_program.execute("COMMIT")
    await writing
    assert await database.fetch(VALUES) == [("after",)]


async def test_a_read_that_is_locked_out_waits_off_the_event_loop(database, other_program):
    await database.close()  # Readers can be locked out only if none is connected.
    other_program.execute("PRAGMA locking_mode=EXCLUSIVE")
    other_program.execute("BEGIN EXCLUSIVE")
    reading = asyncio.create_task(database.fetch(VALUES))
    await asyncio.sleep(0)
    assert not reading.done()
    other_program.close()
    assert await reading == [("before",)]


async def test_a_write_that_is_cancelled_while_it_waits_leaves_the_database_free(database, other_program):
    other_program.execute("BEGIN IMMEDIATE")
    writing = asyncio.create_task(put(database, "cancelled"))
    for _ in range(20):
        assert await marks.get(database, "note") == "before"
    writing.cancel()
    other_program.execute("COMMIT")
    with pytest.raises(asyncio.CancelledError):
        await writing
    assert await database.fetch(VALUES) == [("before",)]
    await put(database, "after")
    assert await database.fetch(VALUES) == [("after",)]


async def test_lists_of_any_length_and_repeated_parameters_keep_their_places(database):
    key, chance = schema.marks.c.name, random.Random(0)
    query = hot(
        select(key)
        .where(
            key.in_(bindparam("some", expanding=True)) | (key == bindparam("one")), key != bindparam("but")
        )
        .where(key.in_(bindparam("others", expanding=True)) | key.in_(["3", "4"]) | (key == bindparam("one")))
    )
    keys = list(map(str, range(60)))
    async with database.write() as transaction:
        for name in keys:
            await marks.put(transaction, name, "set")
    for _ in range(60):
        some, others = (chance.sample(keys, chance.randrange(50)) for _ in range(2))
        one, but = chance.choices(keys, k=2)
        rows = await database.fetch(query, {"others": others, "but": but, "some": some, "one": one})
        assert {row.name for row in rows} == ({*some, one} & {*others, "3", "4", one}) - {but}


def test_sqlcipher_compiles_a_statement_with_a_limit_once():
    query, compiled = hot(select(schema.marks.c.value).limit(bindparam("limit"))), []
    with closing(sqlcipher.connect(":memory:", None)) as connection:
        connection.execute("CREATE TABLE marks AS VALUES (1), (2), (3)")
        connection.execute("ALTER TABLE marks RENAME column1 TO value")
        connection.set_authorizer(lambda action, *_: compiled.append(action) or sqlite3.SQLITE_OK)
        assert [len(plans.fetch(connection, query, {"limit": n})) for n in (1, 2, 2)] == [1, 2, 2]
    assert compiled.count(sqlite3.SQLITE_SELECT) == 1


async def test_small_writes_alone_do_not_grow_the_log_for_ever(database, tmp_path):
    sizes = []
    for burst in range(4):
        for number in range(2 * CHECKPOINT_EVERY):
            await claims.claim_event(database, "console/default/general", f"{burst}-{number}")
        sizes.append((tmp_path / "test.db-wal").stat().st_size)
    assert sizes[-1] < 1.5 * sizes[0]
