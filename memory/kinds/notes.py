"""The one way to write a note."""

from dataclasses import replace

from rapidfuzz import fuzz
from sqlalchemy import update

from memory.jobs.worker import Worker
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.matching import lost_sentences, without
from memory.lifecycle.selections import Memories
from memory.records import Access, Note, Place, Reach
from memory.store import jobs, memories, schema, turns
from memory.store.database import Database
from memory.store.memories import IS_NOTE, columns

MAX_CHARACTERS = 2000
MAX_PER_CHANNEL = 500
CORRECTION_RATIO = 70  # An edit that keeps less of its message says something that nobody saved.


class NoteLimitError(Exception):
    """The channel has MAX_PER_CHANNEL notes."""


class Notes:
    def __init__(self, database: Database, erasure: Erasure, worker: Worker) -> None:
        self._database = database
        self._erasure = erasure
        self._worker = worker

    async def add(self, note: Note) -> Note:
        """Store a note, unless its author has the same one there, or raise NoteLimitError."""
        async with self._database.write() as transaction:
            there = await memories.notes_for(transaction, note.channel, [], MAX_PER_CHANNEL)
            for old in there:
                if (old.owner, old.text, old.era) == (note.owner, note.text, note.era):
                    return old
            if len(there) == MAX_PER_CHANNEL:
                raise NoteLimitError
            said = await turns.by_message_id(transaction, note.channel, note.source) if note.source else None
            if said and (said.reach is Reach.PLACE or said.access is not Access.OPEN):
                note = replace(note, reach=Reach.PLACE)  # It travels no further than its message may.
            note = await memories.add(transaction, note)
        await self._worker.run_now(jobs.INDEX, [note.id])
        return note

    async def reword(self, note: Note, new: Note) -> Note | None:
        """Replace a note by another with its audience. Return None if it has gone."""
        async with self._erasure.rewording(note, new.text) as change:
            if not change:
                return None
            new = replace(new, reach=change.old.reach, first_id=note.first_id or note.id)
            new = await memories.add(change.transaction, new)
            await change.finish(new)
        await self._worker.run_now(jobs.INDEX, [new.id])
        return new

    async def follow_edit(self, place: Place, message_id: str, text: str, *, may_add: bool) -> None:
        """Make the notes that were saved from a message agree with its edit. Unless it `may_add`, they only shrink."""
        database, channel = self._database, place.channel_key
        for note in await memories.notes_saved_from(database, channel, message_id):
            if note.text in text:
                continue
            if note.edited_at:  # Its words are its editor's now, but for the sentences that it kept.
                said = await turns.by_message_id(database, channel, message_id)
                new_text = without(note.text, lost_sentences(said.text, text) if said else ())
            elif may_add and len(text) <= MAX_CHARACTERS and fuzz.ratio(note.text, text) >= CORRECTION_RATIO:
                new_text = text
            else:
                new_text = without(note.text, lost_sentences(note.text, text))
            if not new_text:
                await self._erasure.erase(Memories([note.id]))
            elif new_text != note.text:
                await self.reword(note, replace(note, text=new_text))

    async def set_reach(self, note: Note, reach: Reach) -> bool:
        """Offer a note to its whole space, or keep it to its channel. Return False if it has gone or is narrowed."""
        its_channel = update(schema.channels).where(schema.channels.c.key == note.channel)
        async with self._database.write() as transaction:
            if not await memories.count(transaction, columns.id == note.id, columns.reach != Reach.PLACE):
                return False
            await memories.change(transaction, columns.id == note.id, reach=reach)
            any_left = await memories.count(
                transaction, IS_NOTE, columns.channel == note.channel, columns.reach == Reach.SPACE
            )
            await transaction.execute(its_channel.values(has_space_notes=bool(any_left) or None))
        await self._worker.run_now(jobs.INDEX, [note.id])
        return True
