"""Each time that a fact was said or saved."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update

from memory.records import Access, ChannelKey, Fact
from memory.store.database import Rows, Sql, Transaction, fetch_among, hot
from memory.store.memories import moment
from memory.store.schema import tellings

_columns = tellings.c
_DATES = hot(
    select(_columns.fact_id, _columns.at, _columns.channel, _columns.access, _columns.era).where(
        _columns.fact_id.in_(bindparam("ids", expanding=True))
    )
)


class Telling(NamedTuple):
    fact_id: int
    turn_id: int | None  # None, like the text and the quote, if it was saved or its message has gone.
    text: str | None
    quote: str | None
    position: int  # The highest memory id at the time. Unlike a clock, it never goes back.
    at: datetime
    channel: ChannelKey
    access: Access
    era: int

    @classmethod
    def of(cls, fact_id: int, told: Fact, position: int) -> "Telling":
        text = told.text if told.turn_id else None
        return cls(
            fact_id, told.turn_id, text, told.quote, position, told.at, told.channel, told.access, told.era
        )


async def add(transaction: Transaction, new: Sequence[Telling]) -> None:
    if rows := [{**telling._asdict(), "at": telling.at.timestamp()} for telling in new]:
        await transaction.execute(insert(tellings), rows)


async def of_facts(sql: Sql, fact_ids: Iterable[int]) -> list[Telling]:
    """Return the tellings of these facts, earliest first."""
    return await _among(sql, _columns.fact_id, fact_ids)


async def turn_ids(sql: Sql, fact_ids: Iterable[int]) -> set[int]:
    """Return the ids of the stored messages that told these facts."""
    return {telling.turn_id for telling in await of_facts(sql, fact_ids) if telling.turn_id}


async def dates_of(sql: Sql, fact_ids: Sequence[int]) -> Rows:
    """Return when and where each of a prompt's facts was told."""
    return await sql.fetch(_DATES, {"ids": list(fact_ids)}) if fact_ids else []


async def in_turns(sql: Sql, ids: Iterable[int]) -> list[Telling]:
    """Return the tellings in these messages, earliest first."""
    return await _among(sql, _columns.turn_id, ids)


async def remove(transaction: Transaction, removed: Iterable[Telling]) -> None:
    for telling in removed:
        this = (_columns.fact_id == telling.fact_id, _columns.turn_id == telling.turn_id)
        await transaction.execute(delete(tellings).where(*this))


async def detach(transaction: Transaction, ids: Sequence[int]) -> None:
    """Keep only the date and place of the tellings in these turns."""
    await transaction.execute(
        update(tellings).where(_columns.turn_id.in_(ids)).values(turn_id=None, text=None, quote=None)
    )


async def _among(sql: Sql, column: ColumnElement[Any], values: Iterable[int]) -> list[Telling]:
    rows = await fetch_among(sql, select(tellings), column, values)
    found = [Telling(*row)._replace(at=moment(row.at), access=Access(row.access)) for row in rows]
    return sorted(found, key=lambda telling: telling.position)
