"""Reminders that wait to be sent. They are no memories: never indexed, and read only for their owner."""

import secrets
import time
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update

from memory.records import Person, PersonKey
from memory.store import jobs, memories, people, withdrawals
from memory.store.database import Database, Rows, Sql, Transaction, hot, in_batches
from memory.store.schema import reminders
from memory.words import bare

MAX_PER_PERSON = 50
LEASE_SECONDS = 60  # Longer than a try at sending. It is also the wait before the next try.
TRY_FOR_SECONDS = 86400

_columns = reminders.c
_OF_PERSON = hot(
    select(reminders).where(_columns.owner == bindparam("owner")).order_by(_columns.due_at, _columns.id)
)
_NOW = bindparam("now", type_=_columns.due_at.type)
_SENDABLE = (_columns.due_at <= _NOW, _columns.leased_until < _NOW, _columns.undeliverable.is_(False))
_DUE = hot(select(reminders).where(*_SENDABLE).order_by(_columns.due_at))


class ReminderLimitError(Exception):
    """The person has as many reminders as they may."""


class WithdrawnError(Exception):
    """The person paused, or the message that asked for the reminder was erased, before it was stored."""


class Reminder(NamedTuple):
    id: str
    owner: PersonKey
    text: str
    due: datetime
    turn_id: int | None
    undeliverable: bool  # It was due, and its DM could not be sent.

    @property
    def person(self) -> Person:
        return Person.from_key(self.owner)


async def add(
    database: Database, owner: PersonKey, text: str, due: datetime, turn_id: int | None
) -> Reminder:
    """Store a reminder and return it, or return the very same one if the person has it."""
    async with database.write() as transaction:
        erased = turn_id and not await memories.by_ids(transaction, [turn_id])
        if erased or await people.has_paused(transaction, owner):
            raise WithdrawnError
        waiting = await of_person(transaction, owner)
        for reminder in waiting:
            if (reminder.text, reminder.due.timestamp()) == (text, due.timestamp()):
                return reminder
        if len(waiting) >= MAX_PER_PERSON:
            raise ReminderLimitError
        new = Reminder(secrets.token_hex(10), owner, text, due, turn_id, undeliverable=False)
        row = {"id": new.id, "owner": owner, "text": text, "due_at": due.timestamp(), "turn_id": turn_id}
        await transaction.execute(insert(reminders).values(**row, undeliverable=False))
    return new


async def of_person(sql: Sql, owner: PersonKey) -> list[Reminder]:
    """Return a person's reminders, soonest first."""
    return _read(await sql.fetch(_OF_PERSON, {"owner": owner}))


async def due(sql: Sql) -> list[Reminder]:
    """Return the reminders that are due, and that no process is sending."""
    return _read(await sql.fetch(_DUE, {"now": time.time()}))


async def lease(database: Database, reminder_id: str) -> bool:
    """Reserve a reminder for one try at sending. Return False if it is gone, or another process was quicker."""
    now = time.time()
    free = (_columns.id == reminder_id, _columns.leased_until < now, _columns.undeliverable.is_(False))
    leasing = update(reminders).where(*free).values(leased_until=now + LEASE_SECONDS)
    async with database.write() as transaction:
        return bool(await transaction.execute(leasing))


async def note_failure(database: Database, reminder_id: str, *, lasting: bool) -> None:
    """Record a failed try. The tries end at a lasting failure, or after a day of others."""
    now, this = time.time(), update(reminders).where(_columns.id == reminder_id)
    async with database.write() as transaction:
        await transaction.execute(this.where(_columns.failing_since.is_(None)).values(failing_since=now))
        hopeless = this if lasting else this.where(_columns.failing_since < now - TRY_FOR_SECONDS)
        await transaction.execute(hopeless.values(undeliverable=True))


async def repoint(transaction: Transaction, old_id: int, new_id: int, lost_words: set[str]) -> None:
    """Give an edited message its reminders, except those with a word that the edit took away."""
    asked = await transaction.fetch(select(reminders).where(_columns.turn_id == old_id))
    if kept := [row.id for row in asked if lost_words.isdisjoint(bare(row.text).split())]:
        await transaction.execute(update(reminders).where(_columns.id.in_(kept)).values(turn_id=new_id))


async def detach(transaction: Transaction, ids: Collection[str]) -> None:
    """Make reminders outlive the messages that asked for them."""
    if ids:
        await transaction.execute(update(reminders).where(_columns.id.in_(ids)).values(turn_id=None))


async def remove_sent(database: Database, reminder_id: str) -> bool:
    """Remove a reminder that has done its job, and return whether it was still there."""
    async with database.write() as transaction:
        return bool(await remove(transaction, [reminder_id], jobs.SCRUB_DAILY))


async def remove(transaction: Transaction, ids: Collection[str], scrub_within: float) -> int:
    return await _remove(transaction, _columns.id.in_(ids), scrub_within) if ids else 0


async def remove_asked_in(transaction: Transaction, turn_ids: Collection[int], scrub_within: float) -> None:
    for batch in in_batches(turn_ids):
        await _remove(transaction, _columns.turn_id.in_(batch), scrub_within)


async def _remove(transaction: Transaction, where: ColumnElement[bool], scrub_within: float) -> int:
    if gone := await transaction.fetch(delete(reminders).where(where).returning(_columns.id)):
        await withdrawals.record(transaction, [row.id for row in gone], erased=True)
        await jobs.enqueue(transaction, jobs.SCRUB, delay=scrub_within)
    return len(gone)


def _read(rows: Rows) -> list[Reminder]:
    return [
        Reminder(
            row.id, row.owner, row.text, memories.moment(row.due_at), row.turn_id, bool(row.undeliverable)
        )
        for row in rows
    ]
