"""What moderators need: purging a channel, tracing a blocked person's words, and a space's set-up."""

import asyncio
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import func, select

from memory.erasure.echoes import EchoFinder, Removed
from memory.records import Access, Fact, Mode, Person, Place, SpaceKey, Summary, join_key
from memory.store import jobs, memories, receipts
from memory.store.database import Database, Sql, in_batches
from memory.store.memories import columns
from memory.store.schema import channels, spaces
from memory.words import fold
from memory.worker import Worker

SCANNED_AT_ONCE = 2000


class ChannelSetUp(NamedTuple):
    name: str
    access: Access
    mode: Mode
    persona: str | None


class SetUp(NamedTuple):
    persona: str | None
    base_role: str | None
    channels: list[ChannelSetUp]
    kept: Counter[str]  # By kind, in its channels.


async def matching(sql: Sql, place: Place, words: str) -> list[int]:
    """Return the ids of a channel's messages, notes and replies that hold every one of the words."""
    wanted, here = set(fold(words).split()), (columns.channel == place.channel_key, columns.kind != Fact.kind)
    ids = sorted(await memories.ids_where(sql, *here))
    found = []
    for batch in in_batches(ids, SCANNED_AT_ONCE) if wanted else ():
        rows = await sql.fetch(select(columns.id, columns.text).where(columns.id.in_(batch)))
        found += [row.id for row in rows if all(map(fold(row.text).__contains__, wanted))]
    return found if wanted else ids


async def set_up_of(sql: Sql, space: SpaceKey) -> SetUp:
    chosen = next(iter(await sql.fetch(select(spaces).where(spaces.c.key == space))), None)
    rows = await sql.fetch(
        select(channels)
        .where(channels.c.space == space, channels.c.parent.is_(None))
        .order_by(channels.c.name)
    )
    there = columns.channel.in_(select(channels.c.key).where(channels.c.space == space))
    counts = await sql.fetch(select(columns.kind, func.count()).where(there).group_by(columns.kind))
    return SetUp(
        chosen.persona if chosen else None,
        chosen.base_role if chosen else None,
        [
            ChannelSetUp(
                r.name or r.key.rpartition("/")[2], Access(r.access), Mode(r.mode or Mode.CONTEXT), r.persona
            )
            for r in rows
        ],
        Counter(dict(map(tuple, counts))),
    )


class Tracer:
    """Marks the replies and summaries that repeat a person's words, so that a block hides those too."""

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
            theirs = columns.owner.endswith(f"/{join_key(person_id)}", autoescape=True)
            found = await memories.ids_where(self._database, theirs, columns.access != Access.DIRECT)
            said = [
                m
                for m in await memories.by_ids(self._database, found)
                if m.owner and Person.from_key(m.owner).id == person_id
            ]
            held = await receipts.direct_holders(self._database, [memory.id for memory in said])
            removed = await asyncio.to_thread(Removed.whole, [m.text for m in said if m.id in held])
            repeating = (await self._echoes.among_holders(held.keys(), removed)).ids
            covering = await memories.ids_among(
                self._database, columns.id, set().union(*held.values()), columns.kind == Summary.kind
            )
            for batch in in_batches(repeating | covering, 500):
                async with self._database.write() as transaction:
                    for memory in await memories.by_ids(transaction, batch):
                        voices = {person_id, *(memory.voices or "").split()}
                        await memories.mark(transaction, [memory.id], voices=" ".join(sorted(voices)))
