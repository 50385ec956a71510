"""The record of what was erased, edited or narrowed, which a restore repeats. It holds no text.

It names a memory by its uid, because a restored copy or another install can give an id to another memory.
"""

import hashlib
import json
import secrets
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Row, delete, select

from memory.records import Reach
from memory.store.database import Sql, Transaction, in_batches
from memory.store.schema import memories, withdrawals

_m = memories.c
NAMING = (_m.id, _m.uid, _m.kind, _m.at, _m.source, _m.owner)  # What `uid_of` reads.


def new_uid() -> str:
    return secrets.token_hex(10)


def uid_of(row: Row[*tuple[Any, ...]]) -> str:
    """Return a memory's uid. One stored before there were any is named by what each copy of its row shares."""
    if uid := getattr(row, "uid", None):
        return str(uid)
    person_id = (row.owner or "").rpartition("/")[2]  # The rest of a person's key can change.
    shared = json.dumps([row.id, row.kind, float(row.at), row.source, person_id])
    return hashlib.sha256(shared.encode()).hexdigest()[:20]


async def uids(sql: Sql, ids: Iterable[int]) -> list[str]:
    return [
        uid_of(row)
        for batch in in_batches(ids)
        for row in await sql.fetch(select(*NAMING).where(_m.id.in_(batch)))
    ]


async def record(transaction: Transaction, named: Collection[str], **what: object) -> None:
    """Record any of `erased`, `edited` and `reach` for these uids."""
    if named:
        statement = transaction.upsert(withdrawals).on_conflict_do_update(index_elements=["uid"], set_=what)
        await transaction.execute(statement, [{"uid": uid, **what} for uid in named])


async def record_reach(transaction: Transaction, named: Collection[str], reach: Reach) -> None:
    """Record a narrowing, or drop it once the memory has its widest reach again."""
    if reach in (Reach.EVERYWHERE, Reach.SPACE):
        for batch in in_batches(named):
            narrowed = (withdrawals.c.uid.in_(batch), withdrawals.c.edited.is_(None))
            await transaction.execute(delete(withdrawals).where(*narrowed))
    else:
        await record(transaction, named, reach=reach)
