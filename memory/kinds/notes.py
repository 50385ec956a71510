"""The one way to write a note."""

from dataclasses import replace

from sqlalchemy import update

from memory.jobs.worker import Worker
from memory.records import Access, Note, Reach
from memory.store import jobs, memories, schema, turns
from memory.store.database import Database
from memory.store.memories import IS_NOTE, columns

MAX_CHARACTERS = 2000
MAX_PER_CHANNEL = 500


class NoteLimitError(Exception):
    """The channel has MAX_PER_CHANNEL notes."""


class Notes:
    def __init__(self, database: Database, worker: Worker) -> None:
        self._database = database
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
