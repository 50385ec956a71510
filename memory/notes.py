"""The one way to write a note."""

from dataclasses import replace

from sqlalchemy import update

from memory.erasure import Erasure
from memory.records import Access, Note, Reach
from memory.store import jobs, memories, schema, turns
from memory.store.database import Database
from memory.store.memories import IS_NOTE, columns
from memory.worker import Worker

MAX_CHARACTERS = 2000
MAX_PER_CHANNEL = 500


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
            if same := [
                old for old in there if (old.owner, old.text, old.era) == (note.owner, note.text, note.era)
            ]:
                return same[0]
            if len(there) == MAX_PER_CHANNEL:
                raise NoteLimitError
            said = await turns.by_message_id(transaction, note.channel, note.source) if note.source else None
            if said and (said.reach is Reach.PLACE or said.access is not Access.OPEN):
                note = replace(note, reach=Reach.PLACE)  # It travels no further than its message may.
            note = replace(note, id=await memories.add(transaction, note))
            await jobs.enqueue(transaction, jobs.INDEX, [note.id])
        await self._worker.run_now(jobs.INDEX, [note.id])
        return note

    async def reword(self, note: Note, new: Note) -> Note | None:
        """Replace a note by another with its audience. Return None if it has gone."""
        async with self._erasure.rewording(note, new.text) as change:
            if not change:
                return None
            new = replace(new, reach=change.old.reach)
            new = replace(new, id=await memories.add(change.transaction, new))
            await jobs.enqueue(change.transaction, jobs.INDEX, [new.id])
            await change.finish(new)
        await self._worker.run_now(jobs.INDEX, [new.id])
        return new

    async def set_reach(self, note: Note, reach: Reach) -> bool:
        """Offer a note to its whole space, or keep it to its channel. Return False if it has gone or is narrowed."""
        channels = schema.channels
        async with self._database.write() as transaction:
            if not await memories.count(transaction, columns.id == note.id, columns.reach != Reach.PLACE):
                return False
            await memories.change(transaction, columns.id == note.id, reach=reach)
            any_left = await memories.count(
                transaction, IS_NOTE, columns.channel == note.channel, columns.reach == Reach.SPACE
            )
            await transaction.execute(
                update(channels)
                .where(channels.c.key == note.channel)
                .values(has_space_notes=bool(any_left) or None)
            )
        await self._worker.run_now(jobs.INDEX, [note.id])
        return True
