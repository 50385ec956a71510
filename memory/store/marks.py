"""A key-value table for metadata about the store itself."""

import secrets

from sqlalchemy import delete, select

from memory.store.database import Database, Sql, Transaction
from memory.store.schema import marks

REBUILDING = "rebuilding"


async def get(sql: Sql, name: str) -> str | None:
    rows = await sql.fetch(select(marks.c.value).where(marks.c.name == name))
    return rows[0].value if rows else None


async def put(transaction: Transaction, name: str, value: str | None) -> None:
    """Set a mark, or remove it if `value` is None."""
    if value is None:
        await transaction.execute(delete(marks).where(marks.c.name == name))
    else:
        await transaction.put(marks, name=name, value=value)


async def store_id(database: Database) -> str:
    """Return this database's random id, which ties an index to the database that it was built from."""
    async with database.write() as transaction:
        new = transaction.upsert(marks).values(name="store", value=secrets.token_hex(8))
        await transaction.execute(new.on_conflict_do_nothing())
        return str(await get(transaction, "store"))
