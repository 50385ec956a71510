"""Changes the text or the audience of what is stored. What a change takes away is erased or confined with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import filterfalse
from typing import NamedTuple

from rapidfuzz import fuzz

from memory.jobs.worker import Worker
from memory.kinds import notes, turns
from memory.kinds.facts import INDEXED_AT_ONCE, narrow, with_subject
from memory.kinds.turns import BackgroundWork
from memory.lifecycle import forgetting
from memory.lifecycle.echoes import EchoFinder
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.selections import Memories
from memory.recall.matching import lost_sentences, without
from memory.records import Fact, Note, Place, Reach, Turn
from memory.store import claims, clock, jobs, memories, tellings
from memory.store import facts as fact_rows
from memory.store import turns as turn_rows
from memory.store.database import Database, Sql, in_batches
from memory.store.memories import columns
from memory.words import is_question, sentences

CHANGED_AT_ONCE = 50
CORRECTION_RATIO = 70  # An edit that keeps less of its message says something that nobody saved.
TYPO_RATIO = 88
SAME_COSINE = 0.8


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


@dataclass(frozen=True)
class Edits:
    database: Database
    erasure: Erasure
    echoes: EchoFinder
    worker: Worker

    async def edit_message(
        self, turn_id: int, text: str, at: datetime, work: BackgroundWork, *, may_add: bool
    ) -> None:
        """Replace a message's text, keeping its date and audience. Unless it `may_add`, it only loses sentences."""
        old = await memories.by_id(self.database, Turn, turn_id)
        if not old:
            return
        if old.edited_at and at < old.edited_at and not clock.is_ahead(old.edited_at.timestamp()):
            return
        if not may_add:
            text = without(old.text, lost_sentences(old.text, text))
        if text == old.text:
            return
        async with self.erasure.rewording(old, text) as change:
            if not (change and isinstance(change.old, Turn)):
                return
            old, new = change.old, None
            if text:
                unlearned = await _unlearned(change.transaction, old, text)
                work = replace(
                    work,
                    learn=work.learn and bool(unlearned),
                    summarise=work.summarise and not old.summarised,
                )
                new = replace(
                    old, text=text, edited_at=at, first_id=old.position, unlearned=unlearned or None
                )
                if unlearned:
                    new = replace(new, replaced_at=None, replaced_by=None)
                new = await turns.add(change.transaction, new, work)
                await claims.attach(change.transaction, new.channel, str(new.source), new.id)
            await change.finish(new)

    async def reword_note(self, note: Note, new: Note) -> Note | None:
        """Replace a note by another with its audience. Return None if it has gone."""
        async with self.erasure.rewording(note, new.text) as change:
            if not change:
                return None
            new = replace(new, reach=change.old.reach, first_id=note.first_id or note.id)
            new = await memories.add(change.transaction, new)
            await change.finish(new)
        await self.worker.run_now(jobs.INDEX, [new.id])
        return new

    async def follow_in_notes(self, place: Place, message_id: str, text: str, *, may_add: bool) -> None:
        """Make the notes that were saved from a message agree with its edit. Unless it `may_add`, they only shrink."""
        database, channel = self.database, place.channel_key
        for note in await memories.notes_saved_from(database, channel, message_id):
            if note.text in text:
                continue
            if note.edited_at:  # Its words are its editor's now, but for the sentences that it kept.
                said = await turn_rows.by_message_id(database, channel, message_id)
                new_text = without(note.text, lost_sentences(said.text, text) if said else ())
            elif (
                may_add
                and len(text) <= notes.MAX_CHARACTERS
                and fuzz.ratio(note.text, text) >= CORRECTION_RATIO
            ):
                new_text = text
            else:
                new_text = without(note.text, lost_sentences(note.text, text))
            if not new_text:
                await self.erasure.erase(Memories([note.id]))
            elif new_text != note.text:
                await self.reword_note(note, replace(note, text=new_text))

    async def reword_fact(self, fact: Fact, text: str, at: datetime) -> Fact | None:
        """Change a fact's text and date, keeping its number, audience and history. Return None if it has gone."""
        return await self._rewrite_fact(fact, Wording(text, at), outdated_at=at)

    async def undo_fact_edit(self, fact: Fact, before: Wording) -> Fact | None:
        """Make a fact, and the messages that told it, as they were before an edit. Return None if it has gone."""
        return await self._rewrite_fact(fact, before, outdated_at=None)

    async def _rewrite_fact(self, fact: Fact, wording: Wording, outdated_at: datetime | None) -> Fact | None:
        """Give a fact a wording. Its messages count as outdated from `outdated_at` or, with None, as current."""
        async with self.erasure.rewording(fact, wording.text) as change:
            if not (change and isinstance(change.old, Fact)) or change.old.replaced_at:
                return None
            new = replace(change.old, **wording._asdict())
            new = await fact_rows.add(change.transaction, with_subject(new))
            await change.finish(new)
            if not outdated_at and new.source and not new.turn_id:
                # After an undo, deleting its /remember message erases it again.
                await claims.attach(change.transaction, new.channel, new.source, new.id)
            corrected = await tellings.turn_ids(change.transaction, [new.id])
            when, by = (outdated_at.timestamp(), new.id) if outdated_at else (None, None)
            await memories.mark(change.transaction, corrected, replaced_at=when, replaced_by=by)
        await self.worker.run_now(jobs.INDEX, [new.id])
        return new

    async def set_fact_reach(self, fact: Fact, reach: Reach) -> Fact | None:
        """Widen or narrow a fact. Return None if it has gone."""
        return replace(fact, reach=reach) if await self.set_fact_reaches([fact], reach) else None

    async def set_fact_reaches(self, facts: Sequence[Fact], reach: Reach) -> int:
        """Widen or narrow one person's facts, and count those that were still there."""
        narrowing, changed = reach is Reach.DIRECT, []
        # In small steps, since everyone else waits for a transaction.
        for batch in in_batches(facts, CHANGED_AT_ONCE):
            unlinked = await self._messages_telling(batch) if narrowing else set()
            async with self.database.write() as transaction:
                there = await memories.reaches(transaction, [fact.id for fact in batch])
                for fact in (fact for fact in batch if fact.id in there):
                    if narrowing:
                        await narrow(transaction, fact, unlinked)
                    else:
                        await memories.change(transaction, columns.id == fact.id, reach=reach)
                    changed.append(fact.id)
        await self.worker.run_now(jobs.INDEX, changed[:INDEXED_AT_ONCE])
        return len(changed)

    async def _messages_telling(self, facts: Sequence[Fact]) -> set[int]:
        """Return the owner's messages that may tell these facts, although learning has not linked them.

        A likeness in meaning is enough here, since it only keeps a message from travelling.
        """
        found = await forgetting.messages_saying(self.database, facts)
        waiting = [
            replace(turn, text="\n".join(filterfalse(is_question, sentences(turn.text))))
            for turn in await turn_rows.addressed_by(self.database, facts[0].owner)
            if turn.to_learn and turn.id not in found
        ]
        wordings = list(await forgetting.wordings_of(self.database, facts))
        return found | (await self.echoes.close_in_meaning(waiting, wordings, SAME_COSINE) or set())


async def _unlearned(sql: Sql, old: Turn, text: str) -> str:
    """Return the sentences of an edited message that are new, or that were still waiting to be learned from."""
    done = set(sentences(old.text)) - set(sentences(old.unlearned or old.text) if old.to_learn else ())
    # Mending a typo does not tell again what its owner has since saved or corrected.
    owned = {fact.id for fact in await fact_rows.learned_from(sql, old.id) if not fact.learned}
    told = await tellings.in_turns(sql, [old.id])
    settled = [telling.quote for telling in told if telling.fact_id in owned and telling.quote]
    return "\n".join(
        sentence
        for sentence in sentences(text)
        if sentence not in done and all(fuzz.partial_ratio(quote, sentence) < TYPO_RATIO for quote in settled)
    )
