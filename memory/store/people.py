"""What is held about a person besides their memories."""

from datetime import datetime
from typing import Any

from sqlalchemy import select

from memory.store.database import Reader, Transaction
from memory.store.schema import people


async def update(transaction: Transaction, key: str, **values: Any) -> None:
    statement = transaction.upsert(people).values(key=key, **values)
    await transaction.execute(statement.on_conflict_do_update(index_elements=["key"], set_=values))


async def next_fact_number(transaction: Transaction, key: str) -> int:
    """Numbers are never reused, so one typed from an old list cannot name a newer fact."""
    statement = (
        transaction.upsert(people)
        .values(key=key, facts_numbered=1)
        .on_conflict_do_update(index_elements=["key"], set_={"facts_numbered": people.c.facts_numbered + 1})
        .returning(people.c.facts_numbered)
    )
    return int((await transaction.fetch(statement))[0][0])


async def forgot_all_since(sql: Reader, key: str, at: datetime) -> bool:
    where = (people.c.key == key, people.c.forgot_all_at >= at.timestamp())
    return bool(await sql.fetch(select(people.c.key).where(*where)))
