"""Finds the replies and summaries that repeat a blocked person's words."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from memory.jobs.worker import Worker
from memory.lifecycle.echoes import EchoFinder, Removed
from memory.records import Access, Memory, Summary
from memory.store import jobs, lapsed, memories, receipts, schema
from memory.store.database import Database, in_batches
from memory.store.memories import columns, ids_among, names_person


@dataclass(frozen=True)
class QuoteMarker:
    """Adds the person to the `quoted_people` of each, so that a block hides those too."""

    database: Database
    echoes: EchoFinder
    worker: Worker

    async def queue(self, person_ids: Collection[str]) -> None:
        async with self.database.write() as transaction:
            await jobs.enqueue(transaction, jobs.TRACE, person_ids)

    async def mark_now(self, person_ids: Collection[str]) -> None:
        await self.queue(person_ids)
        await self.worker.run_now(jobs.TRACE, list(person_ids))

    async def run(self, person_ids: list[str]) -> None:
        for person_id in person_ids:
            for batch in in_batches(await self._repeating(person_id), 500):
                async with self.database.write() as transaction:
                    for memory in await memories.by_ids(transaction, batch):
                        quoted_people = {person_id, *(memory.quoted_people or "").split()}
                        await memories.mark(
                            transaction, [memory.id], quoted_people=" ".join(sorted(quoted_people))
                        )

    async def _repeating(self, person_id: str) -> set[int]:
        """Return the replies and summaries that repeat what a person said in channels."""
        sql = self.database
        theirs = names_person(columns.owner, person_id)
        said = await memories.find(sql, Memory, theirs, columns.access != Access.DIRECT)
        held_by = await receipts.direct_holders(sql, [memory.id for memory in said])
        removed = await asyncio.to_thread(Removed.whole, [m.text for m in said if m.id in held_by])
        echoes = await self.echoes.among_holders(held_by.keys(), removed)
        summaries = await ids_among(
            sql, columns.id, set().union(*held_by.values()), columns.kind == Summary.kind
        )
        links = await lapsed.find(sql, names_person(schema.lapsed.c.owner, person_id))
        return echoes.ids | summaries | {link.holder_id for link in links}
