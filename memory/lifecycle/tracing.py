"""Finds the replies and summaries that repeat a blocked person's words."""

import asyncio
from collections.abc import Collection

from memory.jobs.worker import Worker
from memory.lifecycle.echoes import EchoFinder, Removed
from memory.records import Access, Person, Summary, join_key
from memory.store import jobs, lapsed, memories, receipts, schema
from memory.store.database import Database, in_batches
from memory.store.memories import columns


class Tracer:
    """Adds the person to the `voices` of each, so that a block hides those too."""

    def __init__(self, database: Database, echoes: EchoFinder, worker: Worker) -> None:
        self._database = database
        self._echoes = echoes
        self._worker = worker

    async def queue(self, person_ids: Collection[str]) -> None:
        async with self._database.write() as transaction:
            await jobs.enqueue(transaction, jobs.TRACE, person_ids)

    async def trace_now(self, person_ids: Collection[str]) -> None:
        await self.queue(person_ids)
        await self._worker.run_now(jobs.TRACE, list(person_ids))

    async def run(self, person_ids: list[str]) -> None:
        for person_id in person_ids:
            found = await memories.ids_naming(
                self._database, columns.owner, person_id, columns.access != Access.DIRECT
            )
            said = await memories.by_ids(self._database, found)
            held = await receipts.direct_holders(self._database, [memory.id for memory in said])
            removed = await asyncio.to_thread(Removed.whole, [m.text for m in said if m.id in held])
            repeating = (await self._echoes.among_holders(held.keys(), removed)).ids
            covering = await memories.ids_among(
                self._database, columns.id, set().union(*held.values()), columns.kind == Summary.kind
            )
            links = await lapsed.find(
                self._database, schema.lapsed.c.owner.endswith(f"/{join_key(person_id)}")
            )
            linked = {
                one.holder_id for one in links if one.owner and Person.from_key(one.owner).id == person_id
            }
            for batch in in_batches(repeating | covering | linked, 500):
                async with self._database.write() as transaction:
                    for memory in await memories.by_ids(transaction, batch):
                        voices = {person_id, *(memory.voices or "").split()}
                        await memories.mark(transaction, [memory.id], voices=" ".join(sorted(voices)))
