"""Finding the memories that bear on a question."""

from collections import defaultdict

from memory.audience import Audience
from memory.index import documents
from memory.index.protocol import Embedder, Index
from memory.records import Fact, Memory
from memory.store import facts, memories
from memory.store.database import Database

CANDIDATES = 60
PROFILE_FACTS = 8


class Recall:
    def __init__(self, database: Database, index: Index, embedder: Embedder) -> None:
        self._database = database
        self._index = index
        self._embedder = embedder

    async def search(self, audience: Audience, question: str, limit: int = 10) -> list[Memory]:
        dense = await self._embedder.embed_query(question)
        scores: dict[int, float] = defaultdict(float)
        for hits in await self._index.search(
            audience.keys, dense, documents.query_words(question), CANDIDATES
        ):
            for hit in hits:
                scores[hit.memory_id] += hit.score / max(hits[0].score, 1e-6)
        # The rows are judged again, so that a stale index cannot leak.
        heard = filter(audience.may_hear, await memories.by_ids(self._database, scores))
        return sorted(heard, key=lambda memory: -scores[memory.id])[:limit]

    async def profile(self, audience: Audience) -> list[Fact]:
        """What every prompt holds, because a question may share no word with the fact that matters."""
        return await facts.most_important(self._database, audience, PROFILE_FACTS)
