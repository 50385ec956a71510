"""Small named values about the store itself."""

import secrets

from sqlalchemy import select

from memory.store.database import Database
from memory.store.schema import marks


async def store_id(database: Database) -> str:
    """Tells this database from any other, so that it never trusts an index that was built for another."""
    async with database.write() as transaction:
        new = transaction.upsert(marks).values(name="store", value=secrets.token_hex(8))
        await transaction.execute(new.on_conflict_do_nothing())
        return str((await transaction.fetch(select(marks.c.value).where(marks.c.name == "store")))[0][0])
