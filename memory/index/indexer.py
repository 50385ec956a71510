"""Keeps the index in step with SQL."""

from memory.audience import keys_of
from memory.index import documents
from memory.index.protocol import Embedder, Entry, Index
from memory.records import Turn
from memory.store import jobs, marks, memories
from memory.store.database import Database


class Indexer:
    def __init__(self, database: Database, index: Index, embedder: Embedder) -> None:
        self._database = database
        self._index = index
        self._embedder = embedder

    async def open(self) -> None:
        """Open the index. If it cannot be trusted, empty it and queue every memory."""
        store = await marks.store_id(self._database)
        stamp = f"{self._embedder.name} {self._embedder.dimensions} recipe {documents.RECIPE} store {store}"
        if await self._index.open(stamp):
            return
        # Queued first, so that a crash cannot leave an empty index that looks finished.
        async with self._database.write() as transaction:
            await jobs.enqueue(
                transaction, jobs.INDEX, await memories.ids_where(transaction, memories.IS_SEARCHABLE)
            )
        await self._index.reset(stamp, self._embedder.dimensions)

    async def sync(self, keys: list[str]) -> None:
        """Make the index agree with SQL about these memories, which may have changed or gone."""
        ids = {int(key) for key in keys}
        found = await memories.by_ids(self._database, ids)
        if gone := ids - {memory.id for memory in found}:
            await self._index.remove(gone)
        if not found:
            return
        vectors = await self._embedder.embed_documents([memory.text for memory in found])
        await self._index.put(
            [
                Entry(
                    m.id,
                    keys_of(m),
                    m.slot if isinstance(m, Turn) else None,
                    [(dense, documents.document_words(m.text))],
                )
                for m, dense in zip(found, vectors, strict=True)
            ]
        )
