"""Rows of the memories table as records, whatever their kind."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields, replace
from datetime import UTC, date, datetime
from enum import EnumType
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar, get_args

from sqlalchemy import (
    ColumnElement,
    Executable,
    Row,
    and_,
    bindparam,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from memory.records import (
    KINDS,
    UNSEARCHABLE_ROLES,
    ChannelKey,
    Memory,
    Note,
    Person,
    PersonKey,
    Place,
    Policy,
    Reach,
    Turn,
    join_key,
)
from memory.store import jobs, schema, withdrawals
from memory.store.database import Sql, Transaction, Values, fetch_among, hot, in_batches, scalar
from memory.store.schema import memories

M = TypeVar("M", bound=Memory)
columns = memories.c


def of_kinds(test: Callable[[Policy], bool]) -> ColumnElement[bool]:
    """Return the condition of the memories whose kind's policy passes a test."""
    return columns.kind.in_([kind for kind, record in KINDS.items() if test(record.policy)])


# A file counts, and is listed, as its first passage.
IS_ENTRY = or_(columns.part.is_(None), columns.part == 0)
IS_SEARCHABLE = and_(
    of_kinds(lambda policy: policy.indexed),
    or_(columns.role.is_(None), columns.role.not_in(UNSEARCHABLE_ROLES)),
    or_(columns.copy_of.is_(None), IS_ENTRY),
)
# Only turns have a role. Saying so lets the query use `memories_by_source`.
GOES_WITH_MESSAGE = of_kinds(lambda policy: policy.goes_with_message) & columns.role.is_(None)
_INSERT = hot(insert(memories).returning(columns.id))
_HAS_ID = columns.id.in_(bindparam("ids", expanding=True))
_REACHES = hot(select(columns.id, columns.reach).where(_HAS_ID))
# A turn's columns come first in the table. Even a null takes time to read, and most rows that are read are turns.
_TURN_COLUMNS = list(columns)[: 1 + max(columns.keys().index(field.name) for field in fields(Turn))]
TURNS = select(*_TURN_COLUMNS).where(columns.kind == Turn.kind)
_BY_IDS = hot(select(memories).where(_HAS_ID))
_TURNS_BY_IDS_OR_SLOTS = hot(TURNS.where(or_(_HAS_ID, columns.slot.in_(bindparam("slots", expanding=True)))))
IS_NOTE = columns.saved_by.is_not(None)
_NOTES = hot(
    select(memories)
    .where(IS_NOTE, columns.channel.in_(bindparam("channels", expanding=True)))
    .where(or_(columns.channel == bindparam("here"), columns.reach == Reach.SPACE))
    .order_by(columns.id.desc())
    .limit(bindparam("limit"))
)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def to_values(memory: Memory) -> dict[str, Any]:
    """Return the column values of a memory that is not stored yet."""
    values = {name: to_column(value) for name, value in vars(memory).items() if name != "id"}
    return {**values, "kind": memory.kind, "uid": withdrawals.new_uid()}


def to_column(value: object) -> object:
    if isinstance(value, datetime):
        return value.timestamp()
    return value.isoformat() if isinstance(value, date) else value


def to_record(row: Row[*tuple[Any, ...]]) -> Memory:
    kind, names, pick, parsers = _layout(row.kind)
    values = dict(zip(names, pick(row), strict=False))
    for name, parse in parsers:
        if (value := values[name]) is not None:
            values[name] = parse(value)
    # A search makes dozens of these, and a frozen dataclass's own __init__ takes four times as long.
    record = object.__new__(kind)
    object.__setattr__(record, "__dict__", values)
    return record


class _Layout(NamedTuple):
    kind: type[Memory]
    names: list[str]
    pick: Callable[[Any], tuple[Any, ...]]  # Takes those fields from a row.
    parsers: list[tuple[str, Callable[[Any], object]]]  # Of each field that is a time, a day or an enum.


@cache
def _layout(kind: str) -> _Layout:
    names, parsers = [], list[tuple[str, Callable[[Any], object]]]()
    for field in fields(KINDS[kind]):
        names.append(field.name)
        wanted, *_ = get_args(field.type) or [field.type]  # Of `X | None`, the X.
        if wanted in (datetime, date):
            parsers.append((field.name, moment if wanted is datetime else date.fromisoformat))
        elif isinstance(wanted, EnumType):
            parsers.append((field.name, cache(wanted)))
    return _Layout(KINDS[kind], names, itemgetter(*map(columns.keys().index, names)), parsers)


async def read(sql: Sql, kind: type[M], statement: Executable, values: Values | None = None) -> list[M]:
    records = map(to_record, await sql.fetch(statement, values))
    return [record for record in records if isinstance(record, kind)]


async def find(
    sql: Sql, kind: type[M], *conditions: ColumnElement[bool], order_by: Any = None, limit: int | None = None
) -> list[M]:
    return await read(sql, kind, select(memories).where(*conditions).order_by(order_by).limit(limit))


async def add(transaction: Transaction, memory: M, *, index_delay: float = 0) -> M:
    """Store a memory with the job that indexes it, and return it with its id."""
    (row,) = await transaction.fetch(_INSERT, to_values(memory))
    if memory.searchable:
        await jobs.enqueue(transaction, jobs.INDEX, [row.id], delay=index_delay)
    return replace(memory, id=row.id)


async def add_all(transaction: Transaction, new: Iterable[Memory]) -> list[int]:
    """Store memories of one kind, and return their ids. The transaction must not be a concurrent one."""
    before = await last_id(transaction)
    await transaction.execute(insert(memories), list(map(to_values, new)))
    return sorted(await ids_where(transaction, columns.id > before))


async def by_id(sql: Sql, kind: type[M], memory_id: int) -> M | None:
    found = await read(sql, kind, _BY_IDS, {"ids": [memory_id]})
    return found[0] if found else None


async def by_ids(sql: Sql, ids: Collection[int]) -> list[Memory]:
    if len(ids) <= 100:
        return await read(sql, Memory, _BY_IDS, {"ids": list(ids)})
    return list(map(to_record, await fetch_among(sql, select(memories), columns.id, ids)))


async def by_ids_or_slots(sql: Sql, ids: Iterable[int], slots: Iterable[int]) -> list[Memory]:
    wanted = set(ids)
    turns = await read(sql, Memory, _TURNS_BY_IDS_OR_SLOTS, {"ids": list(wanted), "slots": list(slots)})
    others = wanted.difference(map(attrgetter("id"), turns))
    return turns + await by_ids(sql, others) if others else turns


async def reaches(sql: Sql, ids: Iterable[int]) -> dict[int, str]:
    """Return the reach of each memory that still exists. Nothing else about its audience ever changes."""
    return {
        memory_id: reach
        for batch in in_batches(ids, 500)
        for memory_id, reach in await sql.fetch(_REACHES, {"ids": batch})
    }


async def owned_by(sql: Sql, owner: PersonKey) -> list[Memory]:
    return await find(sql, Memory, columns.owner == owner, order_by=columns.id)


async def for_export(sql: Sql, person: Person) -> list[Memory]:
    """Return a person's own memories and all of their DM, of the kinds that are listed."""
    theirs = or_(columns.owner == person.key, columns.channel == Place.direct(person).channel_key)
    return await find(sql, Memory, theirs, of_kinds(lambda policy: policy.listed), order_by=columns.id)


async def notes_for(sql: Sql, here: ChannelKey, others: Iterable[ChannelKey], limit: int) -> list[Note]:
    """Return the newest of a channel's notes, and of those that other channels offer to their space."""
    return await read(sql, Note, _NOTES, {"here": here, "channels": [here, *others], "limit": limit})


async def notes_saved_from(sql: Sql, channel: ChannelKey, message_id: str) -> list[Note]:
    return await find(sql, Note, IS_NOTE, columns.channel == channel, columns.source == message_id)


async def made_from(sql: Sql, turn_ids: Iterable[int]) -> set[int]:
    """Return the ids of what goes with these messages, such as their files and the notes saved from them."""
    said = memories.alias("said").c
    same = (
        GOES_WITH_MESSAGE,
        columns.channel == said.channel,
        columns.source == said.source,
        said.kind == Turn.kind,
    )
    return await ids_among(sql, said.id, turn_ids, *same)


async def last_said(sql: Sql, owner: PersonKey, place: Place, but: int) -> list[Memory]:
    """Return a person's latest message or saved fact in a channel, if there is one."""
    where = (
        columns.owner == owner,
        columns.channel == place.channel_key,
        columns.id != but,
        columns.learned.is_not(True),
        columns.backfilled.is_(None),
        columns.part.is_(None),
    )
    return await find(sql, Memory, *where, order_by=columns.id.desc(), limit=1)


async def latest(
    sql: Sql, channels: Collection[ChannelKey], owners: Collection[PersonKey] | None, limit: int
) -> list[Memory]:
    """Return the newest searchable memories of some channels, by these people or, with None, by anyone."""
    whose = columns.owner.is_not(None) if owners is None else columns.owner.in_(owners)
    where = (columns.channel.in_(channels), whose, IS_SEARCHABLE, IS_ENTRY)
    return await find(sql, Memory, *where, order_by=columns.at.desc(), limit=limit)


async def change(transaction: Transaction, where: ColumnElement[bool], **values: Any) -> None:
    """Update columns, and queue the changed memories for indexing."""
    changed = await transaction.fetch(
        update(memories).where(where).values(**values).returning(columns.id, columns.uid)
    )
    if "reach" in values:
        await withdrawals.record_reach(transaction, [row.uid for row in changed], values["reach"])
    await jobs.enqueue(transaction, jobs.INDEX, [row.id for row in changed])


async def mark(transaction: Transaction, ids: Iterable[int], **values: Any) -> None:
    """Update columns that the index does not hold, so that nothing needs indexing."""
    for batch in in_batches(ids):
        await mark_where(transaction, columns.id.in_(batch), **values)


async def mark_where(transaction: Transaction, where: ColumnElement[bool], **values: Any) -> None:
    await transaction.execute(update(memories).where(where).values(**values))


async def repoint(transaction: Transaction, old_id: int, new_id: int) -> None:
    """Point all that names a memory at its new wording, which has a new id so that no old vector or button finds it."""
    for column in (
        columns.replaced_by,
        columns.turn_id,
        schema.tellings.c.fact_id,
        schema.tellings.c.turn_id,
        schema.erasure_items.c.memory_id,
    ):
        await transaction.execute(update(column.table).where(column == old_id).values({column.name: new_id}))
    # The old id stays in receipts, so that erasing it still finds its holders.
    receipt = schema.receipts.c
    renamed = select(receipt.holder_id, literal(new_id), receipt.recalled, receipt.rank).where(
        receipt.memory_id == old_id
    )
    await transaction.execute(
        insert(schema.receipts).from_select(["holder_id", "memory_id", "recalled", "rank"], renamed)
    )


async def last_id(sql: Sql) -> int:
    return await scalar(sql, select(func.max(columns.id))) or 0


async def ids_where(sql: Sql, *conditions: ColumnElement[bool]) -> list[int]:
    return [row.id for row in await sql.fetch(select(columns.id).where(*conditions))]


async def ids_among(
    sql: Sql, column: ColumnElement[Any], values: Iterable[object], *conditions: ColumnElement[bool]
) -> set[int]:
    """Return the ids of the memories whose `column` has one of the values, however many those are."""
    return {row.id for row in await fetch_among(sql, select(columns.id).where(*conditions), column, values)}


def names_person(column: ColumnElement[Any], person_id: str) -> ColumnElement[bool]:
    """Return the condition that a column holds the key of a person with this id, from any home."""
    end = f"/{join_key(person_id)}"
    # Not LIKE, which ignores case on SQLite.
    return func.substr(column, func.length(column) - len(end) + 1) == end


async def count_by_kind(sql: Sql, *conditions: ColumnElement[bool]) -> Counter[str]:
    counts = select(columns.kind, func.count()).where(IS_ENTRY, *conditions)
    rows = await sql.fetch(counts.group_by(columns.kind))
    return Counter(dict(map(tuple, rows)))


async def count(sql: Sql, *conditions: ColumnElement[bool]) -> int:
    return int(await scalar(sql, select(func.count()).select_from(memories).where(*conditions)))
