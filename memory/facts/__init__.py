"""The one way to write a fact: adding, rewording, narrowing and retiring.

A repeat strengthens what is known, a contradiction replaces it, and in doubt both are kept.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol

from memory.erasure import Erasure
from memory.erasure.echoes import EchoFinder
from memory.index.documents import stems
from memory.records import Fact, PersonKey, Reach, Turn
from memory.store import claims, jobs, memories, people, tellings
from memory.store import facts as rows
from memory.store.database import Database, Sql, Transaction, in_batches
from memory.store.memories import columns
from memory.store.tellings import Telling
from memory.words import fold
from memory.worker import Worker

MAX_CHARACTERS = 2000
MAX_PER_PERSON = 10_000
IMPORTED_AT_ONCE = 250
INDEXED_AT_ONCE = 100
CHANGED_AT_ONCE = 50
FALLBACK_INDEX_DELAY = 5  # A new fact is indexed at once; the queue takes its job only after a crash.


class FactLimitError(Exception):
    """The person would have `total` facts, which is more than MAX_PER_PERSON."""

    def __init__(self, total: int) -> None:
        self.total = total


class Relation(Enum):
    """How a new fact bears on an older one."""

    REPEATS = auto()
    CONTRADICTS = auto()
    RIVALS = auto()  # Another value for something of which a person has one.
    UNSURE = auto()


class Comparer(Protocol):
    """Judges what facts mean, which is the bot's business."""

    def subject_of(self, fact: Fact) -> str:
        """Return a key that is shared by the facts that this one could repeat or contradict."""

    def relation(self, new: Fact, old: Fact) -> Relation: ...


class Learned(NamedTuple):
    fact: Fact
    replaces: int | None = None  # The id of a fact that a model says it outdates.
    by_rule: bool = False  # No model judged it, so it retires what it plainly contradicts.
    stands_alone: bool = False  # Nothing else was said that could change its meaning.
    sensitive: bool = False


class Kept(NamedTuple):
    fact: Fact
    is_new: bool
    replaced: Sequence[Fact] = ()


class Wording(NamedTuple):
    """All that an edit changes in a fact. Buttons store it, so the order of these fields is fixed."""

    text: str
    at: datetime
    quote: str | None = None
    starts: date | None = None
    ends: date | None = None
    confidence: float = 1
    learned: bool = False

    @classmethod
    def of(cls, fact: Fact) -> "Wording":
        return cls(
            fact.text, fact.at, fact.quote, fact.starts, fact.ends, fact.confidence, bool(fact.learned)
        )


class Facts:
    def __init__(
        self, database: Database, erasure: Erasure, echoes: EchoFinder, worker: Worker, comparer: Comparer
    ) -> None:
        self._database = database
        self._erasure = erasure
        self._echoes = echoes
        self._worker = worker
        self._comparer = comparer

    async def save(self, fact: Fact) -> Kept:
        """Add a fact that its owner saved, or raise FactLimitError."""
        saved = Learned(fact, by_rule=True, stands_alone=True)
        async with self._database.write() as transaction:
            if not (kept := await self._add(transaction, saved, await memories.last_id(transaction))):
                raise FactLimitError(MAX_PER_PERSON + 1)
            if kept.is_new and fact.source:
                await claims.attach(transaction, fact.channel, fact.source, kept.fact.id)
        await self._index([kept.fact.id])
        return kept

    async def learn(self, turn_id: int, learned: Sequence[Learned]) -> list[Kept]:
        """Add the facts that one message told, and return all that is now known from it."""
        async with self._database.write() as transaction:
            # The message may have been erased or narrowed, or its owner paused, while a model was thinking.
            turn = next(iter(await memories.by_ids(transaction, [turn_id])), None)
            if not isinstance(turn, Turn) or await people.has_paused(transaction, learned[0].fact.owner):
                return []
            earlier = await tellings.in_turns(transaction, [turn_id])
            known = [Kept(fact, is_new=False) for fact in await rows.learned_from(transaction, turn_id)]
            for one in learned:
                if not any(_same_words(one.fact, other) for other in earlier):
                    reach = Reach.DIRECT if turn.reach is Reach.PLACE else Reach.USUAL
                    new = one._replace(fact=replace(one.fact, reach=reach))
                    if kept := await self._add(transaction, new, turn.position):
                        known.append(kept)
                elif (
                    one.replaces
                ):  # The classifier kept it during an outage, and now the model has judged it.
                    await _retire_late(transaction, one, [kept.fact for kept in known], turn.position)
        await self._index([kept.fact.id for kept in known if kept.is_new])
        return known

    async def unknown(self, owner: PersonKey, offered: Sequence[Fact]) -> list[Fact]:
        """Return the facts that an import would add, or raise FactLimitError."""
        return await _unknown(self._database, owner, offered)

    async def add_imported(self, owner: PersonKey, offered: Sequence[Fact]) -> int:
        """Add and count the facts that are not known word for word, or raise FactLimitError."""
        began, ids = await people.last_withdrawal(self._database, owner), []
        # In small steps, since everyone else waits for a transaction.
        for batch in in_batches(await _unknown(self._database, owner, offered), IMPORTED_AT_ONCE):
            new = await asyncio.to_thread(self._with_subjects, batch)
            async with self._database.write() as transaction:
                if await people.last_withdrawal(transaction, owner) != began:
                    break
                room = MAX_PER_PERSON - await rows.count(transaction, owner)
                ids += await rows.add_many(transaction, owner, new[: max(room, 0)])
        await self._index(ids[:INDEXED_AT_ONCE])
        return len(ids)

    async def reword(self, fact: Fact, text: str, at: datetime) -> Fact | None:
        """Change a fact's text and date, keeping its number, audience and history. Return None if it has gone."""
        return await self._rewrite(fact, Wording(text, at), outdated_at=at)

    async def undo_edit(self, fact: Fact, before: Wording) -> Fact | None:
        """Make a fact, and the messages that told it, as they were before an edit. Return None if it has gone."""
        return await self._rewrite(fact, before, outdated_at=None)

    async def sources(self, fact: Fact) -> set[int]:
        """Return the ids of the messages that told a fact."""
        return {one.turn_id for one in await tellings.of_facts(self._database, [fact.id]) if one.turn_id}

    async def _rewrite(self, fact: Fact, wording: Wording, outdated_at: datetime | None) -> Fact | None:
        async with self._erasure.rewording(fact, wording.text) as change:
            if not (change and isinstance(change.old, Fact)) or change.old.replaced_at:
                return None
            new = replace(change.old, **wording._asdict())
            new = await rows.add(change.transaction, replace(new, subject=self._comparer.subject_of(new)))
            await change.finish(new)
            if (
                not outdated_at and new.source and not new.turn_id
            ):  # It goes with its command's message again.
                await claims.attach(change.transaction, new.channel, new.source, new.id)
            corrected = [
                one.turn_id for one in await tellings.of_facts(change.transaction, [new.id]) if one.turn_id
            ]
            when, by = (outdated_at.timestamp(), new.id) if outdated_at else (None, None)
            await memories.mark(change.transaction, corrected, replaced_at=when, replaced_by=by)
        await self._index([new.id])
        return new

    async def restore(self, fact: Fact) -> Fact | None:
        """Make a replaced fact current again, beside the one that replaced it. Return None if it has gone."""
        async with self._database.write() as transaction:
            if not await memories.reaches(transaction, [fact.id]):
                return None
            if not await _has_room(transaction, fact.owner):
                raise FactLimitError(MAX_PER_PERSON + 1)
            sources = [one.turn_id for one in await tellings.of_facts(transaction, [fact.id]) if one.turn_id]
            await memories.mark(transaction, [fact.id, *sources], replaced_at=None, replaced_by=None)
        return replace(fact, replaced_at=None, replaced_by=None)

    async def set_reach(self, fact: Fact, reach: Reach) -> Fact | None:
        """Widen or narrow a fact. Return None if it has gone."""
        return replace(fact, reach=reach) if await self.set_reaches([fact], reach) else None

    async def set_reaches(self, facts: Sequence[Fact], reach: Reach) -> int:
        """Widen or narrow one person's facts, and count those that were still there."""
        narrowing, changed = reach is Reach.DIRECT, []
        # In small steps, since everyone else waits for a transaction.
        for batch in in_batches(facts, CHANGED_AT_ONCE):
            unlinked = await self._echoes.messages_telling(batch) if narrowing else set()
            async with self._database.write() as transaction:
                there = await memories.reaches(transaction, [fact.id for fact in batch])
                for fact in (fact for fact in batch if fact.id in there):
                    if narrowing:
                        await _narrow(transaction, fact, unlinked)
                    else:
                        await memories.change(transaction, columns.id == fact.id, reach=reach)
                    changed.append(fact.id)
        await self._index(changed[:INDEXED_AT_ONCE])
        return len(changed)

    async def _add(self, transaction: Transaction, new: Learned, position: int) -> Kept | None:
        """Add a fact unless it repeats one, and retire those that it outdates. Return None if there is no room."""
        fact = new.fact
        subject = self._comparer.subject_of(fact)
        # A model may word the same sentence differently each time.
        for old in await rows.quoting(transaction, fact.owner, fact.quote) if fact.quote else ():
            if (
                _same_words(fact, old)
                and _same_days(fact, old)
                and old.turn_id != fact.turn_id
                and old.id != new.replaces
            ):
                return await _repeat(transaction, old, fact, position)
        outdated = []
        for old in await rows.about(transaction, fact.owner, subject, or_id=new.replaces):
            relation = self._comparer.relation(fact, old)
            if relation is Relation.REPEATS and _same_days(fact, old):
                # Saving a fact again in another place is how a person makes it usable there. Learning never does that.
                if fact.learned or _same_audience(fact, old):
                    return await _repeat(transaction, old, fact, position)
            elif old.id == new.replaces or (
                new.by_rule
                and (relation is Relation.CONTRADICTS or (relation is Relation.RIVALS and new.stands_alone))
            ):
                outdated.append(old)
        if not outdated and not await _has_room(transaction, fact.owner):
            return None
        fact = await rows.add(transaction, replace(fact, subject=subject), index_delay=FALLBACK_INDEX_DELAY)
        await tellings.add(transaction, [Telling.of(fact.id, fact, position)])
        # Learning runs late, so what it finds may have been overtaken already.
        for old in outdated if fact.learned else ():
            if await _told_since(transaction, old, position):
                await retire(transaction, fact, by=old)
                if old.reach is Reach.DIRECT:
                    await _narrow(transaction, fact)
                return Kept(fact, is_new=False)
        for old in outdated:
            await retire(transaction, old, by=fact)
        return Kept(fact, is_new=True, replaced=outdated)

    def _with_subjects(self, facts: Iterable[Fact]) -> list[Fact]:
        return [replace(fact, subject=self._comparer.subject_of(fact)) for fact in facts]

    async def _index(self, ids: Sequence[int]) -> None:
        await self._worker.run_now(jobs.INDEX, ids)


async def retire(transaction: Transaction, fact: Fact, *, by: Fact) -> None:
    """Mark a fact as replaced, and each of its messages too unless that told other facts."""
    sources = {one.turn_id for one in await tellings.of_facts(transaction, [fact.id]) if one.turn_id}
    sources -= {
        one.turn_id for one in await tellings.in_turns(transaction, sources) if one.fact_id != fact.id
    }
    await memories.mark(transaction, [fact.id, *sources], replaced_at=by.at.timestamp(), replaced_by=by.id)


async def _retire_late(
    transaction: Transaction, judged: Learned, told: Sequence[Fact], position: int
) -> None:
    same = next((fact for fact in told if _same_words(judged.fact, fact) and not fact.replaced_at), None)
    for old in await memories.by_ids(transaction, [judged.replaces] if judged.replaces else []):
        if (
            same
            and isinstance(old, Fact)
            and old.id != same.id
            and not (old.replaced_at or await _told_since(transaction, old, position))
        ):
            await retire(transaction, old, by=same)


async def _repeat(transaction: Transaction, known: Fact, again: Fact, position: int) -> Kept:
    """Strengthen a known fact. One that its owner saves becomes their own, and a narrowed one stays so."""
    await tellings.add(transaction, [Telling.of(known.id, again, position)])
    changes: dict[str, object] = {"uses": known.uses + 1, "confidence": (known.confidence + 1) / 2}
    if not again.learned:
        changes.update(importance=max(known.importance, again.importance), confidence=1, learned=False)
    await memories.mark(transaction, [known.id], **changes)
    if again.turn_id and known.reach is Reach.DIRECT:
        told = {again.turn_id, *await memories.notes_from(transaction, [again.turn_id])}
        await memories.change(transaction, columns.id.in_(told), reach=Reach.PLACE)
        await _hold_sentences(transaction, [again.turn_id], [known.id])
    return Kept(known, is_new=False)


async def _told_since(sql: Sql, fact: Fact, position: int) -> bool:
    """Return whether a fact was said, saved or edited after the message at this position."""
    if not fact.learned and fact.id > position:
        return True
    told = await tellings.of_facts(sql, [fact.id])
    return any(one.position > position or (one.position == position and not one.turn_id) for one in told)


async def _narrow(transaction: Transaction, fact: Fact, unlinked: Iterable[int] = ()) -> None:
    """Narrow a fact with its history and all their messages, or the same words would still travel."""
    versions = [m.id for m in await rows.with_earlier_versions(transaction, [fact.id]) if isinstance(m, Fact)]
    sources = {
        *unlinked,
        *(one.turn_id for one in await tellings.of_facts(transaction, versions) if one.turn_id),
    }
    notes = await memories.notes_from(transaction, sources)
    for ids, reach in ((versions, Reach.DIRECT), (sources | notes, Reach.PLACE)):
        for batch in in_batches(ids):
            await memories.change(transaction, columns.id.in_(batch), reach=reach)
    await _hold_sentences(transaction, sources, versions)


async def _hold_sentences(transaction: Transaction, turn_ids: Iterable[int], narrowed: Sequence[int]) -> None:
    """Keep the sentences of narrowed messages from travelling with their other facts."""
    told = await tellings.in_turns(transaction, turn_ids)
    secret = {one.quote for one in told if one.fact_id in narrowed}
    others = [one for one in told if one.fact_id not in narrowed]
    await memories.mark(transaction, [one.fact_id for one in others], quote_stays=True)
    if verbatim := [one.fact_id for one in others if one.text and one.text in secret]:
        await memories.change(
            transaction, columns.id.in_(verbatim) & columns.learned.is_(True), reach=Reach.DIRECT
        )


async def _has_room(sql: Sql, owner: PersonKey) -> bool:
    # Counting reads every fact, so it is left until the person has had that many.
    person = await people.find(sql, owner)
    return (
        not person or person.facts_numbered < MAX_PER_PERSON or await rows.count(sql, owner) < MAX_PER_PERSON
    )


async def _unknown(sql: Sql, owner: PersonKey, offered: Iterable[Fact]) -> list[Fact]:
    known = await rows.current(sql, owner)
    seen = await asyncio.to_thread(lambda: set(map(_gist, known)))
    by_gist = await asyncio.to_thread(lambda: {_gist(fact): fact for fact in offered})
    new = [fact for gist, fact in by_gist.items() if gist not in seen]
    if len(known) + len(new) > MAX_PER_PERSON:
        raise FactLimitError(len(known) + len(new))
    return new


def _gist(fact: Fact) -> str:
    return " ".join(fold(fact.text).split()).rstrip(".")


def _same_days(new: Fact, old: Fact) -> bool:
    return not (new.starts or new.ends) or (new.starts, new.ends) == (old.starts, old.ends)


def _same_audience(one: Fact, other: Fact) -> bool:
    return (one.channel, one.era, one.access) == (other.channel, other.era, other.access)


def _same_words(one: Fact, other: Fact | Telling) -> bool:
    """Return whether two facts from one message are the same. One quote can also hold two facts."""
    new, old = fold(one.quote or one.text), fold(other.quote or other.text or "")
    shared = stems(new) & stems(old)
    ours, theirs = stems(one.text) & shared, stems(other.text or "") & shared
    return (new in old or old in new) and (ours <= theirs or theirs <= ours)
