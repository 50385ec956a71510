"""The index on a Qdrant server or cluster."""

from collections.abc import Collection, Sequence

from qdrant_client import AsyncQdrantClient, models
from qdrant_client.http.exceptions import ApiException

from memory.errors import SetupError
from memory.index.protocol import MAX_PIECES, Dense, Entry, Hit, Sparse
from memory.index.traits import Traits


class ServerIndex:
    def __init__(self, client: AsyncQdrantClient, collection: str = "confidant") -> None:
        self._client = client
        self._collection = collection

    async def open(self, stamp: str, dimensions: int) -> bool:
        try:
            if not await self._client.collection_exists(self._collection):
                return False
        except ApiException as error:
            raise SetupError(
                f"Qdrant did not answer ({type(error).__name__}): check QDRANT_URL and that the server runs."
            ) from None
        metadata = (await self._client.get_collection(self._collection)).config.metadata or {}
        return bool(metadata.get("built_with") == stamp)

    async def reset(self, stamp: str, dimensions: int) -> None:
        if await self._client.collection_exists(self._collection):
            await self._client.delete_collection(self._collection)
        await self._client.create_collection(
            self._collection,
            vectors_config={"dense": models.VectorParams(size=dimensions, distance=models.Distance.COSINE)},
            sparse_vectors_config={"words": models.SparseVectorParams(modifier=models.Modifier.IDF)},
            hnsw_config=models.HnswConfigDiff(m=0),
            metadata={"built_with": stamp},
        )
        tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
        await self._client.create_payload_index(self._collection, "keys", tenant)
        for field in ("memory", "piece", "secondhand"):
            await self._client.create_payload_index(self._collection, field, models.PayloadSchemaType.INTEGER)

    async def put(self, entries: Sequence[Entry]) -> None:
        points = [
            models.PointStruct(
                id=point_id, vector={"dense": dense, "words": _sparse(sparse)}, payload=payload
            )
            for entry in entries
            for point_id, dense, sparse, payload in entry.points()
        ]
        await self._client.upsert(self._collection, points)

    async def remove(self, memory_ids: Collection[int]) -> None:
        await self._client.delete(self._collection, _where("memory", models.MatchAny(any=list(memory_ids))))

    async def search(
        self, keys: Sequence[str], vector: Dense | Sparse, limit: int, *, firsthand_only: bool = False
    ) -> list[Hit]:
        allowed = wanted = _where("keys", models.MatchAny(any=list(keys)))
        if firsthand_only:
            wanted = models.Filter(must=[allowed, _where("secondhand", models.MatchValue(value=0))])
        by_words = isinstance(vector, Sparse)
        response = await self._client.query_points(
            self._collection,
            _sparse(vector) if isinstance(vector, Sparse) else vector,
            using="words" if by_words else "dense",
            query_filter=wanted,
            search_params=models.SearchParams(idf=models.IdfCorpusParams(corpus=allowed))
            if by_words
            else models.SearchParams(exact=True),
            limit=limit,
            with_payload=["traits"],
        )
        return [
            Hit(int(p.id) // MAX_PIECES, Traits(*(p.payload or {})["traits"]), p.score)
            for p in response.points
        ]

    async def count(self) -> int:
        return (await self._client.count(self._collection, _where("piece", models.MatchValue(value=0)))).count

    async def compact(self) -> None:
        """A server's own optimiser decides when."""

    async def close(self) -> None:
        await self._client.close()


def _sparse(vector: Sparse) -> models.SparseVector:
    return models.SparseVector(indices=vector.indices, values=vector.values)


def _where(field: str, match: models.Match) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key=field, match=match)])
