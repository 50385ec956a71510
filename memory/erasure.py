"""The one place where memories are erased: for /forget, deletions, edits, expiry and admins alike.

Rows go at once, in one transaction with the jobs that remove their vectors and scrub their bytes.
An erased message's claim stays behind as its tombstone.

The full way also takes every reply and summary that held an erased memory, however indirectly.
The narrow way takes only those that `memory.echoes` finds to repeat it.
"""

import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, or_, select, update

from memory import reminders
from memory.echoes import Echoes, EchoFinder, Removed
from memory.records import (
    Access,
    ChannelKey,
    Fact,
    Memory,
    Note,
    Person,
    Place,
    Reach,
    Role,
    Summary,
    Turn,
    join_key,
)
from memory.reminders import Reminder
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
    tellings,
    turns,
    usage,
)
from memory.store.audit import AuditEntry
from memory.store.database import Database, Sql, Transaction, in_batches
from memory.store.jobs import SCRUB_DAILY
from memory.store.memories import IS_NOTE, columns, ids_among, ids_where
from memory.store.tellings import Telling
from memory.words import bare, sentences

DAY = 86400
SCRUB_SOON = 20
SCRUB_SHARE = 0.02  # The most of its time that a large database spends on scrubs.
GRACE_AFTER_REMOVAL = 7 * DAY
RESUMMARISE_AFTER = 60
EXPIRED_AT_ONCE = 2000


class Retention(NamedTuple):
    message_days: float | None = None
    fact_days: float | None = None


class Forgetting(NamedTuple):
    """What goes when a person forgets some of their memories."""

    chosen: list[Memory]
    facts: list[Fact]  # The chosen ones, with their earlier versions.
    sources: set[int]  # The messages that told those, whose other facts stay, and the notes that go.
    messages: set[int]  # The other chosen messages, which take the facts that only they told.

    @property
    def ids(self) -> set[int]:
        return {*(fact.id for fact in self.facts), *self.sources, *self.messages}


class Preview(NamedTuple):
    facts_too: list[int]  # Not chosen, but learned only from a chosen message.
    replies: int  # How many the full way takes.
    reminders: list[Reminder]


async def said_in_space(sql: Sql, place: Place, person_id: str) -> list[int]:
    """Return the ids of what a person said in a space's channels."""
    # On Slack a DM is in the workspace too, and is no admin's business.
    theirs = columns.owner.endswith(f"/{join_key(person_id)}", autoescape=True)
    where = (columns.space == place.space_key, columns.access != Access.DIRECT, theirs)
    # SQLite's LIKE ignores case, and ids do not.
    rows = await sql.fetch(select(columns.id, columns.owner).where(*where))
    said = [row.id for row in rows if Person.from_key(row.owner).id == person_id]
    notes = await sql.fetch(
        select(columns.id, columns.saved_by).where(IS_NOTE, columns.space == place.space_key)
    )
    return sorted({*said, *(row.id for row in notes if Person.from_key(row.saved_by).id == person_id)})


class Erasure:
    def __init__(self, database: Database, retention: Retention, echoes: EchoFinder) -> None:
        self._database = database
        self._retention = retention
        self._echoes = echoes
        self._soon: float = SCRUB_SOON

    async def preview(self, person: Person, ids: Collection[int], words: str = "") -> Preview:
        """Return what else would go with these memories, and the reminders that hold these words."""
        plan = await _plan(self._database, person, ids, await self._unlinked_sources(person, ids))
        orphans = [
            fact.id
            for fact, left in await _undermined(
                self._database, await tellings.in_turns(self._database, plan.messages)
            )
            if not left
        ]
        holders = await receipts.holders_of(self._database, [*plan.ids, *orphans])
        replies = await ids_among(self._database, columns.id, holders, columns.kind == Turn.kind)
        return Preview(
            orphans, len(replies), await reminders.matching(self._database, person.key, words, plan.ids)
        )

    async def forget(self, person: Person, ids: Collection[int], *, narrowly: bool = False) -> int:
        """Erase those of these memories that are the person's own, and count them."""
        unlinked, echoes = await self._unlinked_sources(person, ids), None
        if narrowly:
            plan = await _plan(self._database, person, ids, unlinked)
            echoes = await self._echoes_of(plan.ids, await tellings.in_turns(self._database, plan.messages))
        async with self._database.write() as transaction:
            plan = await _plan(transaction, person, ids, unlinked)
            if plan.chosen:
                await offers.withdraw_text(transaction, person.key)
            gone = plan.ids | await _untell(transaction, await tellings.in_turns(transaction, plan.messages))
            gone |= await _unquote(transaction, plan)
            for note in plan.chosen:
                # Its message may never have been stored, and a backfill must not bring the words back.
                if isinstance(note, Note) and note.source:
                    await claims.claim(transaction, note.channel, note.source)
            await _erase(transaction, gone, self._soon, echoes)
        return len(plan.chosen)

    async def forget_reminders(self, person: Person, ids: Collection[str], *, sent: bool = False) -> int:
        """Erase those of these reminders that are the person's own, and count them."""
        async with self._database.write() as transaction:
            own = [one.id for one in await reminders.of_person(transaction, person.key) if one.id in ids]
            if own and not sent:
                await offers.withdraw_text(transaction, person.key)
            return await reminders.remove(transaction, own, SCRUB_DAILY if sent else self._soon)

    async def forget_all(self, person: Person) -> int:
        async with self._database.write() as transaction:
            own = await ids_where(transaction, columns.owner == person.key)
            replies = await ids_where(
                transaction, or_(columns.answers == person.key, columns.saved_by == person.key)
            )
            waiting = await reminders.of_person(transaction, person.key)
            await reminders.remove(transaction, [one.id for one in waiting], self._soon)
            await offers.withdraw_text(transaction, person.key)
            await jobs.enqueue(transaction, jobs.SCRUB, delay=self._soon)  # Also for reminders already sent.
            notes = await memories.notes_from(transaction, own)  # Even those that others have edited since.
            await _erase(transaction, {*own, *replies, *notes}, self._soon)
            unset = dict.fromkeys(people.PREFERENCES)
            await people.update(transaction, person.key, forgot_all_at=time.time(), **unset)
        return len(own)

    async def erase_from_space(self, place: Place, person_id: str, entry: AuditEntry) -> int:
        """Erase what a person said in a space's channels, for an admin, and count it."""
        said = await said_in_space(self._database, place, person_id)
        async with self._database.write() as transaction:
            await _retract(transaction, set(said), self._soon)
            await audit.add(transaction, entry)
        return len(said)

    @asynccontextmanager
    async def rewording(self, old: Memory, text: str) -> AsyncIterator["Rewording | None"]:
        """Open the transaction in which a memory gets a new text. Gives None if it has gone meanwhile."""
        removed, echoes = Removed.by_edit(old.text, text), Echoes(set(), turns.LAST_ID)
        lost = await _lost_tellings(self._database, old, text)
        if removed.words or removed.passages:
            undermined = [fact.id for fact, _ in await _undermined(self._database, lost)]
            echoes = await self._echoes.among_holders([old.id, *undermined], removed)
        async with self._database.write() as transaction:
            found = await memories.by_ids(transaction, [old.id])
            scrub_within = self._soon if isinstance(old, Fact) else SCRUB_DAILY
            yield Rewording(transaction, found[0], echoes, scrub_within) if found else None

    async def messages_deleted(
        self, platform: str, message_ids: Collection[str], place: Place | None
    ) -> None:
        channel = place.channel_key if place else None
        if channel:  # A deletion can overtake its message.
            async with self._database.write(concurrent=True) as transaction:
                for message_id in message_ids:
                    await claims.claim(transaction, channel, message_id, briefly=True)
        # Again until none is left, because an edit meanwhile gives a message a new id.
        while ids := await self._stored_as(platform, channel, message_ids):
            echoes = await self._echoes_of(ids, await tellings.in_turns(self._database, ids))
            async with self._database.write() as transaction:
                # A summary is written anew, so nothing is lost by not judging it.
                covering = set().union(*(await receipts.direct_holders(transaction, ids)).values())
                echoes.ids.update(
                    await ids_among(transaction, columns.id, covering, columns.kind == Summary.kind)
                )
                await _retract(transaction, ids, SCRUB_DAILY, echoes)

    async def remove_notes(self, ids: set[int]) -> None:
        """Erase notes the narrow way."""
        echoes = await self._echoes_of(ids, [])
        async with self._database.write() as transaction:
            await _erase(transaction, ids, self._soon, echoes)

    async def message_changed(self, place: Place, message_id: str, text: str) -> None:
        """Erase the notes that were saved from a message, if its edit took any of their words away."""
        saved = await ids_where(
            self._database, IS_NOTE, columns.channel == place.channel_key, columns.source == message_id
        )
        if outdated := {n.id for n in await memories.by_ids(self._database, saved) if n.text not in text}:
            await self.remove_notes(outdated)

    async def place_deleted(self, place: Place) -> None:
        """Erase what was said in a place. Facts that people saved there stay, for their DMs."""
        channels = schema.channels.c
        with_threads = or_(channels.key == place.channel_key, channels.parent == place.channel_key)
        there: ColumnElement[bool] = columns.channel.in_(select(channels.key).where(with_threads))
        if place.thread:
            there = columns.conversation == place.conversation_key
        ids = set(await ids_where(self._database, there, columns.kind != Fact.kind))
        echoes = await self._echoes_of(ids, await tellings.in_turns(self._database, ids))
        async with self._database.write() as transaction:
            # A learned fact whose message has expired has nothing to be retracted with.
            said = or_(columns.kind != Fact.kind, and_(columns.learned.is_(True), columns.turn_id.is_(None)))
            await _retract(transaction, set(await ids_where(transaction, there, said)), SCRUB_DAILY, echoes)
            await memories.change(
                transaction, and_(there, columns.reach != Reach.EVERYWHERE), reach=Reach.DIRECT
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
                said = set(await ids_where(transaction, columns.space == space))
                await _retract(transaction, said, SCRUB_DAILY)
                await spaces.remove(transaction, space)
        for days, of_kind in zip(
            self._retention,
            (columns.kind.in_([Turn.kind, Summary.kind]), columns.kind.in_([Fact.kind, Note.kind])),
            strict=True,
        ):
            expired = await ids_where(self._database, of_kind, columns.at < now - days * DAY) if days else []
            for batch in in_batches(expired, EXPIRED_AT_ONCE):
                async with self._database.write() as transaction:
                    await receipts.remove(transaction, batch)
                    await transaction.execute(
                        update(schema.memories).where(columns.turn_id.in_(batch)).values(quote=None)
                    )
                    await _remove(transaction, set(batch), SCRUB_DAILY)

    async def scrub(self, _: list[str]) -> None:
        started = time.monotonic()
        await self._database.scrub()
        self._soon = max(SCRUB_SOON, (time.monotonic() - started) / SCRUB_SHARE)

    async def _stored_as(
        self, platform: str, channel: ChannelKey | None, message_ids: Collection[str]
    ) -> set[int]:
        """Return the turns of these messages, and the notes that were saved from them."""
        there = columns.channel == channel if channel else columns.channel.startswith(f"{platform}/")
        notes = await ids_among(self._database, columns.source, message_ids, IS_NOTE, there)
        return notes | await claims.memory_ids(self._database, platform, channel, message_ids)

    async def _unlinked_sources(self, person: Person, ids: Collection[int]) -> set[int]:
        own = await ids_among(self._database, columns.id, ids, columns.owner == person.key)
        versions = await facts.with_earlier_versions(self._database, own)
        return await self._echoes.messages_telling([one for one in versions if isinstance(one, Fact)])

    async def _echoes_of(self, ids: set[int], untold: Sequence[Telling]) -> Echoes:
        """Return the echoes of these memories, and of the facts that go or change without those tellings."""
        ids = ids | {fact.id for fact, _ in await _undermined(self._database, untold)}
        held = await receipts.direct_holders(self._database, ids)
        outlived = await memories.by_ids(self._database, [one for one in held if held[one] - ids])
        return await self._echoes.among_holders(ids, Removed.whole(memory.text for memory in outlived))


class Rewording(NamedTuple):
    """A memory's change of text, inside its transaction."""

    transaction: Transaction
    old: Memory
    echoes: Echoes
    scrub_within: float

    async def finish(self, new: Memory | None) -> None:
        """Erase the old text and what rests on its removed part, and hand all else over to the new one."""
        transaction, old = self.transaction, self.old
        lost = await _lost_tellings(transaction, old, new.text if new else "")
        gone = {old.id} | await _untell(transaction, lost)
        if new:
            await memories.hand_over(transaction, old.id, new.id)
            await reminders.hand_over(transaction, old.id, old.text, new.id, new.text)
        await _erase(transaction, gone, self.scrub_within, self.echoes)


async def _lost_tellings(sql: Sql, old: Memory, text: str) -> list[Telling]:
    """Return what a message told in the sentences that its edit changes."""
    before = set(sentences(old.text))
    unchanged = bare(" ".join(sentence for sentence in sentences(text) if sentence in before))
    return [
        one
        for one in await tellings.in_turns(sql, [old.id])
        if not one.quote or bare(one.quote) not in unchanged
    ]


async def _plan(sql: Sql, person: Person, ids: Collection[int], unlinked: set[int]) -> Forgetting:
    own = await ids_among(sql, columns.id, ids, columns.owner == person.key)
    chosen = await memories.by_ids(sql, own)
    versions = await facts.with_earlier_versions(sql, [one.id for one in chosen if isinstance(one, Fact)])
    forgotten = [one for one in versions if isinstance(one, Fact)]
    told = await tellings.of_facts(sql, [fact.id for fact in forgotten])
    sources = {one.turn_id for one in told if one.turn_id} | unlinked
    sources |= {one.id for one in chosen if isinstance(one, Note)}
    sources |= await memories.notes_from(sql, own | sources)
    return Forgetting(
        chosen, forgotten, sources, {one.id for one in chosen if isinstance(one, Turn)} - sources
    )


async def _undermined(sql: Sql, lost: Sequence[Telling]) -> list[tuple[Fact, Telling | None]]:
    """Return each learned fact that rests on a lost telling, with the telling that can take its place, if any."""
    lost_pairs = {(one.fact_id, one.turn_id) for one in lost}
    found = await memories.by_ids(sql, {one.fact_id for one in lost})
    resting = [f for f in found if isinstance(f, Fact) and f.learned and (f.id, f.turn_id) in lost_pairs]
    others = [
        t
        for t in await tellings.of_facts(sql, [f.id for f in resting])
        if (t.fact_id, t.turn_id) not in lost_pairs
    ]
    earliest = {telling.fact_id: telling for telling in reversed(others) if telling.text}
    return [(fact, earliest.get(fact.id)) for fact in resting]


async def _untell(transaction: Transaction, lost: Sequence[Telling]) -> set[int]:
    """Take back what messages told, and return the facts that must go for it.

    A fact that another message told takes that one's words and audience. What a fact had replaced comes back.
    """
    undermined = await _undermined(transaction, lost)
    await tellings.remove(transaction, lost)
    for one in lost:
        owned = and_(columns.id == one.fact_id, columns.turn_id == one.turn_id, columns.learned.is_not(True))
        await transaction.execute(update(schema.memories).where(owned).values(quote=None, turn_id=None))
    for fact, other in sorted(undermined, key=lambda pair: pair[0].id):
        if other and other.turn_id and other.text:
            (turn,) = await memories.by_ids(transaction, [other.turn_id])
            (fact,) = await memories.by_ids(transaction, [fact.id])  # type: ignore[assignment]
            retold = replace(fact, **turn.origin, source=turn.source, link=turn.link, turn_id=turn.id)
            new = await facts.add(transaction, replace(retold, text=other.text, quote=other.quote))
            await memories.hand_over(transaction, fact.id, new.id)
        else:
            await facts.hand_back(transaction, fact.id)
    return {fact.id for fact, _ in undermined}


async def _unquote(transaction: Transaction, plan: Forgetting) -> set[int]:
    """Take the forgotten words from the other facts of the same messages, and return those made of them."""
    told = await tellings.in_turns(transaction, plan.sources)
    forgotten = {fact.id for fact in plan.facts}
    quotes = {(one.turn_id, bare(one.quote)) for one in told if one.fact_id in forgotten and one.quote}
    made_of_them = set()
    for fact in await memories.by_ids(transaction, {one.fact_id for one in told} - forgotten):
        if isinstance(fact, Fact) and fact.turn_id in plan.sources:
            own = [quote for turn_id, quote in quotes if turn_id == fact.turn_id]
            if fact.learned and any(quote in bare(fact.text) for quote in own):
                made_of_them.add(fact.id)
            elif not own or any(q in bare(fact.quote or "") or bare(fact.quote or "") in q for q in own):
                await memories.mark(transaction, [fact.id], quote=None)
    return made_of_them


async def _retract(
    transaction: Transaction, ids: set[int], scrub_within: float, echoes: Echoes | None = None
) -> None:
    """Erase messages as if they had never been said."""
    gone = ids | await _untell(transaction, await tellings.in_turns(transaction, ids))
    replacers = select(columns.replaced_by).where(columns.replaced_by.is_not(None))
    for fact_id in sorted(await ids_among(transaction, columns.id, ids, columns.id.in_(replacers))):
        await facts.hand_back(transaction, fact_id)
    await _erase(transaction, gone, scrub_within, echoes)


async def _erase(
    transaction: Transaction, ids: set[int], scrub_within: float, echoes: Echoes | None = None
) -> None:
    """Erase memories the narrow way, given their echoes, or else the full way."""
    holders = await receipts.holders_of(transaction, ids)
    if echoes:
        holders = echoes.ids | {one for one in holders if one > echoes.judged_up_to}
    # An erased summary is written anew from what remains.
    summaries = await ids_among(transaction, columns.id, holders, columns.kind == Summary.kind)
    for summary in await memories.by_ids(transaction, summaries):
        covered = await receipts.of(transaction, summary.id)
        await memories.mark(transaction, covered, to_summarise=True, summarised=None)
        await jobs.enqueue(transaction, jobs.SUMMARISE, [summary.conversation], delay=RESUMMARISE_AFTER)
    await reminders.remove_asked_in(transaction, ids, scrub_within)
    await _remove(transaction, ids | holders, scrub_within)
    if not echoes:
        await receipts.remove(transaction, ids | holders)


async def _remove(transaction: Transaction, ids: set[int], scrub_within: float) -> None:
    for batch in in_batches(ids):
        await tellings.detach(transaction, batch)
        await transaction.execute(
            update(schema.memories).where(columns.turn_id.in_(batch)).values(turn_id=None)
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
