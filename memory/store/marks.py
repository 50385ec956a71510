"""Small named values about the store itself."""

import secrets

from sqlalchemy import delete, select

from memory.store.database import Database, Sql, Transaction
from memory.store.schema import marks

REBUILDING = "rebuilding"


async def get(sql: Sql, name: str) -> str | None:
    rows = await sql.fetch(select(marks.c.value).where(marks.c.name == name))
    return rows[0].value if rows else None


async def put(transaction: Transaction, name: str, value: str | None) -> None:
    """None removes the mark."""
    if value is None:
        await transaction.execute(delete(marks).where(marks.c.name == name))
    else:
        new = transaction.upsert(marks).values(name=name, value=value)
        await transaction.execute(new.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


async def store_id(database: Database) -> str:
    """Tells this database from any other, so that it never trusts an index that was built for another."""
    async with database.write() as transaction:
        new = transaction.upsert(marks).values(name="store", value=secrets.token_hex(8))
        await transaction.execute(new.on_conflict_do_nothing())
        return str(await get(transaction, "store"))
