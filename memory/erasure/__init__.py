"""The one place where memories are erased: for /forget, deletions, edits, expiry and admins alike.

Rows go at once, in one transaction with the jobs that remove their vectors and scrub their bytes.
An erased message's claim stays behind as its tombstone.

The full way also takes every reply and summary that held an erased memory, however indirectly.
The narrow way takes only those that `echoes` finds to repeat it.
"""

import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, or_, select

from memory import reminders
from memory.erasure import forgetting, removal
from memory.erasure.echoes import Echoes, EchoFinder, Removed
from memory.erasure.rewording import Rewording, lost_tellings
from memory.records import Access, ChannelKey, Fact, Memory, Note, Person, Place, Reach, Summary, Turn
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
    tellings,
    turns,
)
from memory.store.audit import AuditEntry
from memory.store.database import Database, Sql, Transaction, in_batches
from memory.store.jobs import SCRUB_DAILY
from memory.store.memories import IS_NOTE, columns, ids_among, ids_where
from memory.store.tellings import Telling

SCRUB_SOON = 20
SCRUB_SHARE = 0.02  # The most of its time that a large database spends on scrubs.
PURGED_AT_ONCE = 500


class Preview(NamedTuple):
    facts_too: list[int]  # Not chosen, but learned only from a chosen message.
    replies: int  # How many the full way takes.
    reminders: list[Reminder]


async def said_in_space(sql: Sql, place: Place, person_id: str) -> list[int]:
    """Return the ids of what a person said in a space's channels."""
    # On Slack a DM is in the workspace too, and is no admin's business.
    there = (columns.space == place.space_key, columns.access != Access.DIRECT)
    said = await memories.ids_naming(sql, columns.owner, person_id, *there)
    return sorted({*said, *await memories.ids_naming(sql, columns.saved_by, person_id, IS_NOTE, *there)})


async def forget_all(transaction: Transaction, person: Person, scrub_within: float = SCRUB_SOON) -> int:
    """Erase all of a person's memories and the replies to them, and count the memories."""
    own = await ids_where(transaction, columns.owner == person.key)
    replies = await ids_where(transaction, or_(columns.answers == person.key, columns.saved_by == person.key))
    waiting = await reminders.of_person(transaction, person.key)
    await reminders.remove(transaction, [one.id for one in waiting], scrub_within)
    await offers.withdraw_text(transaction, person.key)
    await jobs.enqueue(transaction, jobs.SCRUB, delay=scrub_within)  # Also for reminders already sent.
    notes = await memories.notes_from(transaction, own)  # Even those that others have edited since.
    await removal.erase(transaction, {*own, *replies, *notes}, scrub_within)
    unset = dict.fromkeys(people.PREFERENCES)
    await people.update(transaction, person.key, forgot_all_at=time.time(), **unset)
    return len(own)


class Erasure:
    def __init__(self, database: Database, echoes: EchoFinder) -> None:
        self._database = database
        self._echoes = echoes
        self._scrub_delay: float = SCRUB_SOON  # Grows with the time that a scrub takes.

    async def preview(self, person: Person, ids: Collection[int], words: str = "") -> Preview:
        """Return what else would go with these memories, and the reminders that hold these words."""
        plan = await forgetting.make_plan(
            self._database, person, ids, await self._unlinked_sources(person, ids)
        )
        orphans = [
            fact.id
            for fact, left in await removal.facts_resting_on(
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
            plan = await forgetting.make_plan(self._database, person, ids, unlinked)
            echoes = await self._echoes_of(plan.ids, await tellings.in_turns(self._database, plan.messages))
        async with self._database.write() as transaction:
            plan = await forgetting.make_plan(transaction, person, ids, unlinked)
            if plan.chosen:
                await offers.withdraw_text(transaction, person.key)
            gone = plan.ids | await removal.retract_tellings(
                transaction, await tellings.in_turns(transaction, plan.messages)
            )
            gone |= await forgetting.remove_quotes(transaction, plan)
            for note in plan.chosen:
                # Its message may never have been stored, and a backfill must not bring the words back.
                if isinstance(note, Note) and note.source:
                    await claims.claim(transaction, note.channel, note.source)
            await removal.erase(transaction, gone, self._scrub_delay, echoes)
        return len(plan.chosen)

    async def forget_reminders(self, person: Person, ids: Collection[str], *, sent: bool = False) -> int:
        """Erase those of these reminders that are the person's own, and count them."""
        async with self._database.write() as transaction:
            own = [one.id for one in await reminders.of_person(transaction, person.key) if one.id in ids]
            if own and not sent:
                await offers.withdraw_text(transaction, person.key)
            return await reminders.remove(transaction, own, SCRUB_DAILY if sent else self._scrub_delay)

    async def forget_held_text(self, person: Person) -> None:
        """Erase the text that a person's buttons hold."""
        async with self._database.write() as transaction:
            await offers.withdraw_text(transaction, person.key)
            await jobs.enqueue(transaction, jobs.SCRUB, delay=self._scrub_delay)

    async def forget_all(self, person: Person) -> int:
        async with self._database.write() as transaction:
            return await forget_all(transaction, person, self._scrub_delay)

    async def erase_from_space(self, place: Place, person_id: str, entry: AuditEntry) -> int:
        """Erase what a person said in a space's channels, for an admin, and count it."""
        said = await said_in_space(self._database, place, person_id)
        async with self._database.write() as transaction:
            await removal.retract(transaction, set(said), self._scrub_delay)
            await audit.add(transaction, entry)
        return len(said)

    @asynccontextmanager
    async def rewording(self, old: Memory, text: str) -> AsyncIterator[Rewording | None]:
        """Open the transaction in which a memory gets a new text. Gives None if it has gone meanwhile."""
        removed, echoes = Removed.by_edit(old.text, text), Echoes(set(), turns.LAST_ID)
        lost = await lost_tellings(self._database, old, text)
        if removed.words or removed.passages:
            undermined = [fact.id for fact, _ in await removal.facts_resting_on(self._database, lost)]
            echoes = await self._echoes.among_holders([old.id, *undermined], removed)
        async with self._database.write() as transaction:
            found = await memories.by_id(transaction, Memory, old.id)
            scrub_within = self._scrub_delay if isinstance(old, Fact) else SCRUB_DAILY
            yield Rewording(transaction, found, echoes, scrub_within) if found else None

    async def messages_deleted(
        self, platform: str, message_ids: Collection[str], place: Place | None
    ) -> None:
        """Erase messages that were deleted on the platform, and the notes saved from them."""
        channel = place.channel_key if place else None
        if channel:  # A deletion can overtake its message.
            async with self._database.write(concurrent=True) as transaction:
                for message_id in message_ids:
                    await claims.claim(transaction, channel, message_id, briefly=True)
        await offers.withdraw_undos_from(self._database, message_ids)
        # Again until none is left, because an edit meanwhile gives a message a new id.
        while ids := await self._stored_as(platform, channel, message_ids):
            await self._retract_narrowly(ids, SCRUB_DAILY)

    async def purge(self, ids: Sequence[int], entry: AuditEntry, *, narrowly: bool) -> None:
        """Erase a channel's memories for an admin, a few at a time so that replies go on."""
        await audit.record(self._database, entry)
        # Newest first, since a reply is newer than what its prompt held.
        for batch in in_batches(sorted(ids, reverse=True), PURGED_AT_ONCE):
            if narrowly:
                await self._retract_narrowly(set(batch), self._scrub_delay)
            else:
                async with self._database.write() as transaction:
                    await removal.retract(transaction, set(batch), self._scrub_delay)

    async def remove_notes(self, ids: set[int]) -> None:
        """Erase notes the narrow way."""
        echoes = await self._echoes_of(ids, [])
        async with self._database.write() as transaction:
            await removal.erase(transaction, ids, self._scrub_delay, echoes)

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
            await removal.retract(
                transaction, set(await ids_where(transaction, there, said)), SCRUB_DAILY, echoes
            )
            await memories.change(
                transaction, and_(there, columns.reach != Reach.EVERYWHERE), reach=Reach.DIRECT
            )
            if not place.thread:
                await transaction.execute(delete(schema.channels).where(with_threads))

    async def scrub(self, _: list[str]) -> None:
        """Take erased bytes out of the database's files."""
        started = time.monotonic()
        await self._database.scrub()
        self._scrub_delay = max(SCRUB_SOON, (time.monotonic() - started) / SCRUB_SHARE)

    async def _retract_narrowly(self, ids: set[int], scrub_within: float) -> None:
        echoes = await self._echoes_of(ids, await tellings.in_turns(self._database, ids))
        async with self._database.write() as transaction:
            # A summary is written anew, so nothing is lost by not judging it.
            covering = set().union(*(await receipts.direct_holders(transaction, ids)).values())
            echoes.ids.update(
                await ids_among(transaction, columns.id, covering, columns.kind == Summary.kind)
            )
            await removal.retract(transaction, ids, scrub_within, echoes)

    async def _stored_as(
        self, platform: str, channel: ChannelKey | None, message_ids: Collection[str]
    ) -> set[int]:
        """Return the turns of these messages, and the notes that were saved from them."""
        there = columns.channel == channel if channel else columns.channel.startswith(f"{platform}/")
        notes = await ids_among(self._database, columns.source, message_ids, IS_NOTE, there)
        return notes | await claims.memory_ids(self._database, platform, channel, message_ids)

    async def _unlinked_sources(self, person: Person, ids: Collection[int]) -> set[int]:
        """Return the messages that tell the person's facts among `ids`, whether or not learning has linked them."""
        own = await ids_among(self._database, columns.id, ids, columns.owner == person.key)
        versions = await facts.with_earlier_versions(self._database, own)
        return await self._echoes.messages_telling([one for one in versions if isinstance(one, Fact)])

    async def _echoes_of(self, ids: set[int], lost: Sequence[Telling]) -> Echoes:
        """Return the echoes of these memories, and of the facts that go or change without those tellings."""
        ids = ids | {fact.id for fact, _ in await removal.facts_resting_on(self._database, lost)}
        held = await receipts.direct_holders(self._database, ids)
        repeatable = await memories.by_ids(self._database, [one for one in held if held[one] - ids])
        return await self._echoes.among_holders(ids, Removed.whole(memory.text for memory in repeatable))
