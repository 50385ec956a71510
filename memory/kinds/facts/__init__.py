"""The one way to write a fact: saving, learning, importing and retiring.

A repeat strengthens what is known, a contradiction replaces it, and in doubt both are kept.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory.jobs.worker import Worker
from memory.kinds.facts.comparison import Comparer, Relation, normalised, same_audience, same_days, same_words
from memory.kinds.facts.narrowing import narrow, narrow_message
from memory.kinds.facts.replacing import retire, retire_late, told_since
from memory.kinds.facts.wording import awaits_wording, give_wording
from memory.records import Fact, PersonKey, Reach, Turn
from memory.store import claims, jobs, memories, people, tellings
from memory.store import facts as rows
from memory.store.database import Database, Sql, Transaction, in_batches
from memory.store.tellings import Telling

MAX_CHARACTERS = 2000
MAX_PER_PERSON = 10_000
IMPORTED_AT_ONCE = 250
INDEXED_AT_ONCE = 100
FALLBACK_INDEX_DELAY = 5  # A new fact is indexed at once; the queue takes its job only after a crash.


class FactLimitError(Exception):
    """The person would have `total` facts, which is more than MAX_PER_PERSON."""

    def __init__(self, total: int) -> None:
        self.total = total


class Learned(NamedTuple):
    """A fact to add, with what decides whether it retires older ones."""

    fact: Fact
    replaces: int | None = None  # The id of a fact that a model says it outdates.
    by_rule: bool = False  # No model judged it, so it retires what it plainly contradicts.
    stands_alone: bool = False  # Nothing else was said that could change its meaning.
    sensitive: bool = False
    by_model: bool = False  # A model judged it, so it gives its wording to a sentence that was kept bare.


class Kept(NamedTuple):
    """The stored fact that an addition came to: a new one, or the known one that it repeats."""

    fact: Fact
    is_new: bool
    replaced: Sequence[Fact] = ()


@dataclass(frozen=True)
class Facts:
    database: Database
    worker: Worker
    comparer: Comparer

    async def save(self, fact: Fact) -> Kept:
        """Add a fact that its owner saved, or raise FactLimitError."""
        saved = Learned(fact, by_rule=True, stands_alone=True)
        async with self.database.write() as transaction:
            if not (kept := await self._add(transaction, saved, await memories.last_id(transaction))):
                raise FactLimitError(MAX_PER_PERSON + 1)
            if kept.is_new and fact.source:
                await claims.attach(transaction, fact.channel, fact.source, kept.fact.id)
        await self._index([kept.fact.id])
        return kept

    async def learn(self, turn_id: int, learned: Sequence[Learned]) -> list[Kept]:
        """Add the facts that one message told, and return all that is now known from it."""
        async with self.database.write() as transaction:
            # The message may have been erased or narrowed, or its owner paused, while a model was thinking.
            turn = await memories.by_id(transaction, Turn, turn_id)
            if not turn or await people.has_paused(transaction, learned[0].fact.owner):
                return []
            earlier, reworded = await tellings.in_turns(transaction, [turn_id]), []
            known = [Kept(fact, is_new=False) for fact in await rows.learned_from(transaction, turn_id)]
            for told in learned:
                if not any(same_words(told.fact, other) for other in earlier):
                    reach = Reach.DIRECT if turn.reach is Reach.PLACE else Reach.USUAL
                    new = told._replace(fact=replace(told.fact, reach=reach))
                    if kept := await self._add(transaction, new, turn.position):
                        known.append(kept)
                    continue
                # The reply's tool kept it, or the classifier during an outage, and now a model has judged it.
                current = await rows.learned_from(transaction, turn_id)
                same = next((f for f in current if not f.replaced_at and same_words(told.fact, f)), None)
                if same and told.by_model and await self._may_word(transaction, same, told.fact):
                    await give_wording(transaction, same, told.fact, self.comparer.subject_of(told.fact))
                    reworded.append(same.id)
                    # Its sentence may tell another fact, which the wording leaves out.
                    earlier = [
                        t._replace(text=told.fact.text) if t.fact_id == same.id else t for t in earlier
                    ]
                if same and told.replaces:
                    await retire_late(transaction, told.replaces, by=same, position=turn.position)
        await self._index([*reworded, *(kept.fact.id for kept in known if kept.is_new)])
        return known

    async def _may_word(self, sql: Sql, bare: Fact, worded: Fact) -> bool:
        """Return whether a fact is this message's bare sentence, and the wording is not another fact's already."""
        if not awaits_wording(bare) or bare.turn_id != worded.turn_id or worded.quote != bare.quote:
            return False
        others = await rows.about(sql, bare.owner, self.comparer.subject_of(worded), or_id=None)
        return not any(
            other.id != bare.id
            and self.comparer.relation(worded, other) is Relation.REPEATS
            and same_days(worded, other)
            for other in others
        )

    async def unknown(self, owner: PersonKey, offered: Sequence[Fact]) -> list[Fact]:
        """Return the facts that an import would add, or raise FactLimitError."""
        return await _unknown(self.database, owner, offered)

    async def add_imported(self, owner: PersonKey, offered: Sequence[Fact]) -> int:
        """Add and count the facts that are not known word for word, or raise FactLimitError."""
        began, ids = await people.last_withdrawal(self.database, owner), []
        # In small steps, since everyone else waits for a transaction.
        for batch in in_batches(await _unknown(self.database, owner, offered), IMPORTED_AT_ONCE):
            new = await asyncio.to_thread(self._with_subjects, batch)
            async with self.database.write() as transaction:
                if await people.last_withdrawal(transaction, owner) != began:
                    break
                room = MAX_PER_PERSON - await rows.count(transaction, owner)
                ids += await rows.add_many(transaction, owner, new[: max(room, 0)])
        await self._index(ids[:INDEXED_AT_ONCE])
        return len(ids)

    async def sources(self, fact: Fact) -> set[int]:
        """Return the ids of the messages that told a fact."""
        return await tellings.turn_ids(self.database, [fact.id])

    async def restore(self, fact: Fact) -> Fact | None:
        """Make a replaced fact current again, beside the one that replaced it. Return None if it has gone."""
        async with self.database.write() as transaction:
            if not await memories.reaches(transaction, [fact.id]):
                return None
            if not await _has_room(transaction, fact.owner):
                raise FactLimitError(MAX_PER_PERSON + 1)
            sources = await tellings.turn_ids(transaction, [fact.id])
            await memories.mark(transaction, [fact.id, *sources], replaced_at=None, replaced_by=None)
        return replace(fact, replaced_at=None, replaced_by=None)

    async def _add(self, transaction: Transaction, new: Learned, position: int) -> Kept | None:
        """Add a fact unless it repeats one, and retire those that it outdates. Return None if there is no room."""
        fact = new.fact
        subject = self.comparer.subject_of(fact)
        # A model may word the same sentence differently each time.
        for old in await rows.quoting(transaction, fact.owner, fact.quote) if fact.quote else ():
            if (
                same_words(fact, old)
                and same_days(fact, old)
                and old.turn_id != fact.turn_id
                and old.id != new.replaces
            ):
                return await _repeat(transaction, old, fact, position)
        outdated = []
        for old in await rows.about(transaction, fact.owner, subject, or_id=new.replaces):
            relation = self.comparer.relation(fact, old)
            if relation is Relation.REPEATS and same_days(fact, old):
                # Saving a fact again in another place is how a person makes it usable there. Learning never does that.
                if fact.learned or same_audience(fact, old):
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
            if await told_since(transaction, old, position):
                await retire(transaction, fact, by=old)
                if old.reach is Reach.DIRECT:
                    await narrow(transaction, fact)
                return Kept(fact, is_new=False)
        for old in outdated:
            await retire(transaction, old, by=fact)
        return Kept(fact, is_new=True, replaced=outdated)

    def _with_subjects(self, facts: Iterable[Fact]) -> list[Fact]:
        return [replace(fact, subject=self.comparer.subject_of(fact)) for fact in facts]

    async def _index(self, ids: Sequence[int]) -> None:
        await self.worker.run_now(jobs.INDEX, ids)


async def _repeat(transaction: Transaction, known: Fact, again: Fact, position: int) -> Kept:
    """Strengthen a known fact. One that its owner saves becomes their own, and a narrowed one stays so."""
    await tellings.add(transaction, [Telling.of(known.id, again, position)])
    changes: dict[str, object] = {"uses": known.uses + 1, "confidence": (known.confidence + 1) / 2}
    if not again.learned:
        changes.update(importance=max(known.importance, again.importance), confidence=1, learned=False)
    await memories.mark(transaction, [known.id], **changes)
    if again.turn_id and known.reach is Reach.DIRECT:
        await narrow_message(transaction, again.turn_id, known.id)
    return Kept(known, is_new=False)


async def _has_room(sql: Sql, owner: PersonKey) -> bool:
    # Counting reads every fact, so it is left until the person has had that many.
    person = await people.find(sql, owner)
    return (
        not person or person.facts_numbered < MAX_PER_PERSON or await rows.count(sql, owner) < MAX_PER_PERSON
    )


async def _unknown(sql: Sql, owner: PersonKey, offered: Iterable[Fact]) -> list[Fact]:
    known = await rows.current(sql, owner)
    seen = await asyncio.to_thread(lambda: set(map(normalised, known)))
    by_text = await asyncio.to_thread(lambda: {normalised(fact): fact for fact in offered})
    new = [fact for text, fact in by_text.items() if text not in seen]
    if len(known) + len(new) > MAX_PER_PERSON:
        raise FactLimitError(len(known) + len(new))
    return new
