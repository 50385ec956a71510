"""The rows of turns. `memory.kinds.turns` decides what is written, and `Reader` what is shown."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    bindparam,
    case,
    func,
    insert,
    null,
    or_,
    select,
    true,
    union,
    update,
)

from memory.audience import Audience
from memory.records import (
    CONTEXT_MESSAGES,
    SITTING_GAP,
    SLOT_BITS,
    ChannelKey,
    ConversationKey,
    PersonKey,
    Place,
    Role,
    Span,
    Turn,
)
from memory.store import jobs
from memory.store.database import Rows, Sql, Transaction, fetch_among, hot
from memory.store.memories import TURNS, columns, find, ids_where, mark_where, read, to_record, to_values
from memory.store.schema import claims, memories
from memory.words import addresses

CONTEXT_AGE = timedelta(days=1)

_earlier = memories.alias("earlier").c
_NEXT_SLOT = (
    select(
        case((func.abs(_earlier.at - bindparam("when")) <= SITTING_GAP.total_seconds(), _earlier.slot + 1))
    )
    .where(
        _earlier.conversation == bindparam("within"),
        _earlier.slot.is_not(None),
        _earlier.first_id.is_(None),
        _earlier.backfilled.is_(None),
    )
    .order_by(_earlier.id.desc())
    .limit(1)
    .scalar_subquery()
)
_INSERT = hot(insert(memories).returning(columns.id, columns.slot))
_INSERT_WITH_SLOT = _INSERT.values(
    slot=func.coalesce(_NEXT_SLOT, bindparam("first_slot", type_=columns.slot.type))
)

_RECENT = hot(
    TURNS.where(
        columns.conversation == bindparam("conversation"),
        columns.backfilled.is_(None),
        # Answers to earlier messages may have been stored after this one.
        or_(columns.id < bindparam("before"), columns.owner.is_(None)),
        or_(
            columns.role != Role.CONTEXT,
            columns.at.between(bindparam("context_since"), bindparam("context_until")),
        ),
    )
    .order_by(columns.id.desc())
    .limit(bindparam("limit"))
)
_BY_MESSAGE_ID = hot(
    select(memories)
    .join(claims, claims.c.memory_id == columns.id)
    .where(claims.c.channel == bindparam("channel"), claims.c.message_id == bindparam("message_id"))
)
_OWN_LATEST = hot(
    TURNS
    # With the kind, all three columns of the owners' index are fixed, so it is in the order of the ids.
    .where(columns.owner == bindparam("owner"), columns.number.is_(None))
    .where(columns.id < bindparam("before"), columns.backfilled.is_(None))
    .order_by(columns.id.desc())
    .limit(bindparam("limit"))
)
_OWN_LATEST_THERE = _OWN_LATEST.where(columns.channel.in_(bindparam("channels", expanding=True)))
_DISCUSSED = hot(
    select(columns.channel, columns.root)
    .where(columns.root.in_(bindparam("roots", expanding=True)), columns.owner.is_not(None))
    .distinct()
)


def _of_discussion(*where: ColumnElement[bool], order: Any, limit: Any) -> Select[Any]:
    same = (columns.root == bindparam("root"), columns.channel == bindparam("channel"))
    kept = (columns.owner.is_not(None), columns.role != Role.CONTEXT)
    return select(select(columns.id).where(*same, *kept, *where).order_by(order).limit(limit).subquery())


_AROUND = hot(
    TURNS.where(
        columns.id.in_(
            union(
                select(claims.c.memory_id).where(
                    claims.c.channel == bindparam("channel"), claims.c.message_id == bindparam("root")
                ),
                _of_discussion(columns.at >= bindparam("at"), order=columns.at, limit=bindparam("most")),
                _of_discussion(
                    columns.at < bindparam("at"), order=columns.at.desc(), limit=bindparam("most")
                ),
                _of_discussion(order=columns.at.desc(), limit=bindparam("last")),
            )
        )
    )
)
_TO_LEARN = hot(
    TURNS.where(
        columns.to_learn == true(),
        columns.owner == bindparam("owner"),
        columns.channel == bindparam("channel"),
    ).order_by(columns.id)
)
_LEARNED = hot(
    update(memories)
    .where(columns.id.in_(bindparam("ids", expanding=True)))
    .values(to_learn=null(), unlearned=null())
)
_TO_SUMMARISE = hot(
    TURNS.where(columns.to_summarise == true(), columns.conversation == bindparam("conversation")).order_by(
        func.coalesce(columns.first_id, columns.id)
    )
)
_SUMMARISED = hot(
    update(memories)
    .where(columns.id.in_(bindparam("ids", expanding=True)))
    .values(to_summarise=null(), summarised=bindparam("has_summary"))
)
_TEXTS_BETWEEN = hot(
    select(columns.slot, columns.text).where(columns.slot.between(bindparam("first"), bindparam("last")))
)
LAST_ID = 2**63 - 1


def first_slot() -> int:
    """Return the first slot of a new sitting. It has 53 bits in all, so that it survives JSON."""
    return secrets.randbits(33) << SLOT_BITS


async def add(transaction: Transaction, turn: Turn) -> Turn:
    values = to_values(turn)
    needs_slot = turn.searchable and turn.slot is None
    if needs_slot:
        del values["slot"]
        values.update(when=values["at"], within=turn.conversation, first_slot=first_slot())
    (row,) = await transaction.fetch(_INSERT_WITH_SLOT if needs_slot else _INSERT, values)
    if turn.searchable:
        await jobs.enqueue(transaction, jobs.INDEX, [row.id])
    return turn.changed(id=row.id, slot=row.slot)


async def recent(sql: Sql, place: Place, *, before: int | None, at: datetime, limit: int) -> list[Turn]:
    """Return the last turns of a conversation, oldest first."""
    values = {
        "conversation": place.conversation_key,
        "before": before or LAST_ID,
        "context_since": (at - CONTEXT_AGE).timestamp(),
        "context_until": (at + CONTEXT_AGE).timestamp(),
        "limit": limit,
    }
    return sorted(await read(sql, Turn, _RECENT, values), key=lambda turn: turn.position)


async def by_message_id(sql: Sql, channel: ChannelKey, message_id: str) -> Turn | None:
    found = await read(sql, Turn, _BY_MESSAGE_ID, {"channel": channel, "message_id": message_id})
    return found[0] if found else None


async def with_message_ids(sql: Sql, owner: PersonKey, message_ids: Iterable[str]) -> list[Turn]:
    """Return a person's messages that have these platform ids."""
    theirs = select(memories).join(claims, claims.c.memory_id == columns.id).where(columns.owner == owner)
    found = map(to_record, await fetch_among(sql, theirs, claims.c.message_id, message_ids))
    return [turn for turn in found if isinstance(turn, Turn)]


async def answers_to(sql: Sql, turn: Turn) -> list[Turn]:
    where = (columns.answers == turn.owner, columns.id > turn.id, columns.parent_id == turn.id)
    return await find(sql, Turn, *where, limit=1) if turn.owner else []


async def discussed(sql: Sql, found: Iterable[Turn]) -> set[tuple[ChannelKey, str | None]]:
    """Return the discussions of these turns that people have replied in."""
    roots = [root for _, root in {turn.discussion for turn in found} if root]
    return (
        {(row.channel, row.root) for row in await sql.fetch(_DISCUSSED, {"roots": roots})} if roots else set()
    )


async def around(sql: Sql, turn: Turn, most: int, last: int) -> list[Turn]:
    """Return people's messages of a turn's discussion: the first, the `last` ones, and `most` on each side of it."""
    channel, root = turn.discussion
    values = {"channel": channel, "root": root, "at": turn.at.timestamp(), "most": most, "last": last}
    found = await read(sql, Turn, _AROUND, values)
    return sorted((turn for turn in found if turn.searchable), key=lambda turn: (turn.at, turn.position))


async def join_discussions(transaction: Transaction, turn: Turn) -> None:
    """Give a reply's root to the replies to it that were stored before it."""
    below = (columns.root == turn.source) & (columns.channel == turn.channel)
    # A thread is a discussion of its own, even if it hangs from a reply.
    await mark_where(transaction, below & (columns.conversation == turn.conversation), root=turn.root)


async def latest_reply(sql: Sql, owner: PersonKey | None, place: Place) -> Turn | None:
    """Return the last reply to a person, or to anyone, anywhere in the channel unless the place names a thread."""
    # Slack's commands cannot name a thread.
    here: ColumnElement[bool] = columns.channel == place.channel_key
    if place.thread:
        here = or_(columns.conversation == place.conversation_key, columns.parent_id == _root_of(place))
    answering = columns.answers == owner if owner else columns.answers.is_not(None)
    return next(iter(await find(sql, Turn, answering, here, order_by=columns.id.desc(), limit=1)), None)


async def to_learn_from(sql: Sql, owner: PersonKey, channel: ChannelKey) -> list[Turn]:
    return await read(sql, Turn, _TO_LEARN, {"owner": owner, "channel": channel})


async def mark_learned(transaction: Transaction, ids: Iterable[int]) -> None:
    await transaction.execute(_LEARNED, {"ids": list(ids)})


async def slots_addressing(sql: Sql, slots: range, name: str) -> set[int]:
    """Return the slots of the messages that speak to someone by name."""
    rows = await sql.fetch(_TEXTS_BETWEEN, {"first": slots[0], "last": slots[-1]})
    return {slot for slot, text in rows if addresses(text, name)}


async def to_summarise(sql: Sql, conversation: ConversationKey) -> list[Turn]:
    return await read(sql, Turn, _TO_SUMMARISE, {"conversation": conversation})


async def mark_summarised(transaction: Transaction, ids: Iterable[int], *, has_summary: bool) -> None:
    await transaction.execute(_SUMMARISED, {"ids": list(ids), "has_summary": has_summary})


async def own_latest(sql: Sql, audience: Audience, before: int, limit: int) -> list[Turn]:
    """Return the person's last messages in the channels that the audience draws on, newest first."""
    values = {"owner": audience.person.key, "before": before or LAST_ID, "limit": limit}
    if not audience.alone:
        values["channels"] = [audience.place.channel_key, *audience.still_open]
    return await read(sql, Turn, _OWN_LATEST if audience.alone else _OWN_LATEST_THERE, values)


async def has_addressed(sql: Sql, owner: PersonKey, place: Place) -> bool:
    """Return whether a person has spoken to the bot in a thread, or in the message that the thread hangs from."""
    in_thread = or_(columns.conversation == place.conversation_key, columns.id == _root_of(place))
    where = (in_thread, columns.owner == owner, columns.role == Role.ADDRESSED)
    return bool(await sql.fetch(select(columns.id).where(*where).limit(1)))


def _root_of(thread: Place) -> ColumnElement[int]:
    """Return the id of the message that a thread hangs from."""
    where = (claims.c.channel == thread.channel_key, claims.c.message_id == thread.thread)
    return select(claims.c.memory_id).where(*where).scalar_subquery()


async def surplus_context(sql: Sql, channel: ChannelKey) -> list[int]:
    """Return the context messages beyond the newest few of a channel."""
    where = and_(columns.channel == channel, columns.role == Role.CONTEXT)
    return sorted(await ids_where(sql, where))[:-CONTEXT_MESSAGES]


async def stale_context(sql: Sql, now: datetime) -> list[int]:
    return await ids_where(sql, columns.role == Role.CONTEXT, columns.at < (now - CONTEXT_AGE).timestamp())


async def last_texts(sql: Sql, channel: ChannelKey, limit: int) -> Rows:
    """Return the id and text of a channel's last turns."""
    here = select(columns.id, columns.text).where(columns.channel == channel, columns.kind == Turn.kind)
    return await sql.fetch(here.order_by(columns.id.desc()).limit(limit))


async def addressed_by(sql: Sql, owner: PersonKey) -> list[Turn]:
    return await find(sql, Turn, columns.owner == owner, columns.role == Role.ADDRESSED)


async def within(sql: Sql, place: Place, span: Span, now: datetime, limit: int) -> list[Turn]:
    """Return the last turns of a period, in the thread if the place names one, or else its channel."""
    here: ColumnElement[bool] = columns.channel == place.channel_key
    if place.thread:
        root = _root_of(place)
        here &= or_(
            columns.conversation == place.conversation_key, columns.id == root, columns.parent_id == root
        )
    where = (
        here,
        columns.role.in_([role for role in Role if role is not Role.LISTING]),
        or_(columns.role != Role.CONTEXT, columns.at >= (now - CONTEXT_AGE).timestamp()),
        columns.at.between(span.since.timestamp(), span.until.timestamp()),
    )
    newest = select(memories).where(*where).order_by(columns.at.desc(), columns.id.desc()).limit(limit)
    return (await read(sql, Turn, newest))[::-1]


async def last_spoke(sql: Sql, owner: PersonKey, place: Place, before: datetime) -> list[Turn]:
    where = (columns.owner == owner, columns.channel == place.channel_key, columns.at < before.timestamp())
    return await find(sql, Turn, *where, columns.kind == Turn.kind, order_by=columns.at.desc(), limit=1)
