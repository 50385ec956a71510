"""The one place where memories are erased: for /forget, deletions, edits, expiry and admins alike.

Rows go at once, in one transaction with the jobs that remove their vectors and scrub their bytes.
An erased message's claim stays behind as its tombstone.
"""

import time
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, or_, select, update

from memory.records import Access, ChannelKey, Fact, Person, Place, Reach, Role, Summary, join_key
from memory.store import (
    audit,
    claims,
    facts,
    jobs,
    memories,
    offers,
    people,
    receipts,
    schema,
    spaces,
    turns,
    usage,
)
from memory.store.audit import AuditEntry
from memory.store.database import Database, Sql, Transaction, in_batches
from memory.store.jobs import SCRUB_DAILY
from memory.store.memories import columns, ids_among, ids_where

DAY = 86400
SCRUB_SOON = 20
SCRUB_SHARE = 0.02  # The most of its time that a large database spends on scrubs.
GRACE_AFTER_REMOVAL = 7 * DAY
RESUMMARISE_AFTER = 60
EXPIRED_AT_ONCE = 2000


class Retention(NamedTuple):
    message_days: float | None = None
    fact_days: float | None = None


async def said_in_space(sql: Sql, place: Place, person_id: str) -> list[int]:
    """Return the ids of what a person said in a space's channels."""
    # On Slack a DM is in the workspace too, and is no admin's business.
    theirs = columns.owner.endswith(f"/{join_key(person_id)}", autoescape=True)
    where = (columns.space == place.space_key, columns.access != Access.DIRECT, theirs)
    # SQLite's LIKE ignores case, and ids do not.
    rows = await sql.fetch(select(columns.id, columns.owner).where(*where))
    return [row.id for row in rows if Person.from_key(row.owner).id == person_id]


class Erasure:
    def __init__(self, database: Database, retention: Retention) -> None:
        self._database = database
        self._retention = retention
        self._soon: float = SCRUB_SOON

    async def forget(self, person: Person, ids: Collection[int]) -> int:
        """Erase those of these memories that are the person's own, and count them."""
        async with self._database.write() as transaction:
            own = await ids_among(transaction, columns.id, ids, columns.owner == person.key)
            erased = await facts.with_earlier_versions(transaction, own | await _copies_of(transaction, own))
            sources = {fact.turn_id for fact in erased if isinstance(fact, Fact) and fact.turn_id}
            if own:
                await offers.withdraw_text(transaction, person.key)
            await _erase(transaction, {memory.id for memory in erased} | sources, self._soon)
        return len(own)

    async def forget_all(self, person: Person) -> int:
        async with self._database.write() as transaction:
            own = await ids_where(transaction, columns.owner == person.key)
            replies = await ids_where(transaction, columns.answers == person.key)
            if await offers.withdraw_text(transaction, person.key):
                await jobs.enqueue(transaction, jobs.SCRUB, delay=self._soon)
            await _erase(transaction, [*own, *replies], self._soon)
            await people.update(transaction, person.key, forgot_all_at=time.time())
        return len(own)

    async def erase_from_space(self, place: Place, person_id: str, entry: AuditEntry) -> int:
        """Erase what a person said in a space's channels, for an admin, and count it."""
        said = await said_in_space(self._database, place, person_id)
        async with self._database.write() as transaction:
            await retract(transaction, set(said))
            await jobs.enqueue(transaction, jobs.SCRUB, delay=self._soon)
            await audit.add(transaction, entry)
        return len(said)

    async def erase_soon(self, transaction: Transaction, ids: Collection[int]) -> None:
        """Erase memories in the caller's transaction, and scrub their bytes as soon as after a /forget."""
        await _erase(transaction, ids, self._soon)

    async def messages_deleted(
        self, platform: str, message_ids: Collection[str], place: Place | None
    ) -> None:
        channel = place.channel_key if place else None
        async with self._database.write() as transaction:
            await retract(transaction, await claims.memory_ids(transaction, platform, channel, message_ids))
            if channel:  # A deletion can overtake its message.
                for message_id in message_ids:
                    await claims.claim(transaction, channel, message_id, briefly=True)

    async def place_deleted(self, place: Place) -> None:
        """Erase what was said in a place. Facts that people saved there stay, for their DMs."""
        channels = schema.channels.c
        with_threads = or_(channels.key == place.channel_key, channels.parent == place.channel_key)
        there: ColumnElement[bool] = columns.channel.in_(select(channels.key).where(with_threads))
        if place.thread:
            there = columns.conversation == place.conversation_key
        saved = and_(columns.kind == Fact.kind, columns.learned.is_not(True))
        async with self._database.write() as transaction:
            await retract(transaction, set(await ids_where(transaction, there, ~saved)))
            await memories.change(
                transaction, and_(there, saved, columns.reach != Reach.EVERYWHERE), reach=Reach.DIRECT
            )
            if not place.thread:
                await transaction.execute(delete(schema.channels).where(with_threads))

    async def trim_context(self, channels: list[str]) -> None:
        async with self._database.write() as transaction:
            for channel in channels:
                await _drop_context(
                    transaction, await turns.surplus_context(transaction, ChannelKey(channel))
                )

    async def clear_context(self, place: Place) -> None:
        async with self._database.write() as transaction:
            here = (columns.channel == place.channel_key, columns.role == Role.CONTEXT)
            await _drop_context(transaction, await ids_where(transaction, *here))

    async def tidy(self, _: list[str]) -> None:
        """Remove what has outlived its time."""
        now = time.time()
        stale = await turns.stale_context(self._database, datetime.now(UTC))
        async with self._database.write() as transaction:
            await _drop_context(transaction, stale)
            await claims.expire(transaction)
            await usage.expire(transaction, datetime.now(UTC).date())
            await offers.expire(transaction)
            for space in await spaces.left_before(transaction, now - GRACE_AFTER_REMOVAL):
                await retract(transaction, set(await ids_where(transaction, columns.space == space)))
                await spaces.remove(transaction, space)
        for days, of_kind in zip(
            self._retention, (columns.kind != Fact.kind, columns.kind == Fact.kind), strict=True
        ):
            expired = await ids_where(self._database, of_kind, columns.at < now - days * DAY) if days else []
            for batch in in_batches(expired, EXPIRED_AT_ONCE):
                async with self._database.write() as transaction:
                    await _remove(transaction, set(batch), SCRUB_DAILY)

    async def scrub(self, _: list[str]) -> None:
        started = time.monotonic()
        await self._database.scrub()
        self._soon = max(SCRUB_SOON, (time.monotonic() - started) / SCRUB_SHARE)


async def _copies_of(sql: Sql, ids: Collection[int]) -> set[int]:
    """Return the facts that were learned from these messages, and are the whole message word for word."""
    message = schema.memories.alias("message").c
    said = select(message.text).where(message.id == columns.turn_id).scalar_subquery()
    return await ids_among(sql, columns.turn_id, ids, columns.text == said)


async def retract(transaction: Transaction, ids: set[int]) -> None:
    """Erase messages and the facts learned from them, and bring back the facts that those replaced."""
    ids |= await ids_among(transaction, columns.turn_id, ids)
    replacers = select(columns.replaced_by).where(columns.replaced_by.is_not(None))
    for fact_id in sorted(await ids_among(transaction, columns.id, ids, columns.id.in_(replacers))):
        await facts.hand_back(transaction, fact_id)
    await _erase(transaction, ids, SCRUB_DAILY)


async def _erase(transaction: Transaction, ids: Collection[int], scrub_within: float) -> None:
    """Erase memories and every reply or summary that held one, since a reply can repeat an earlier reply."""
    holders = await receipts.holders_of(transaction, ids)
    summaries = await ids_among(transaction, columns.id, holders, columns.kind == Summary.kind)
    for summary in await memories.by_ids(transaction, summaries):
        covered = await receipts.of(transaction, summary.id)
        await memories.mark(transaction, covered, to_summarise=True, summarised=None)
        await jobs.enqueue(transaction, jobs.SUMMARISE, [summary.conversation], delay=RESUMMARISE_AFTER)
    await _remove(transaction, {*ids, *holders}, scrub_within)


async def _remove(transaction: Transaction, ids: set[int], scrub_within: float) -> None:
    for batch in in_batches(ids):
        await transaction.execute(
            update(schema.memories).where(columns.turn_id.in_(batch)).values(quote=None, turn_id=None)
        )
        await transaction.execute(delete(schema.memories).where(columns.id.in_(batch)))
    if ids:
        await jobs.enqueue(transaction, jobs.INDEX, ids)
        await jobs.enqueue(transaction, jobs.SCRUB, delay=scrub_within)


async def _drop_context(transaction: Transaction, ids: Collection[int]) -> None:
    """Remove context messages with no tombstone, or a busy channel would leave one for every message."""
    for batch in in_batches(ids):
        await claims.release(transaction, batch)
        await transaction.execute(delete(schema.memories).where(columns.id.in_(batch)))
    if ids:
        await jobs.enqueue(transaction, jobs.SCRUB, delay=SCRUB_DAILY)
