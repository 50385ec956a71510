"""The index on a Qdrant server or cluster."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cachetools import TTLCache
from qdrant_client import AsyncQdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from memory.errors import IndexUnavailableError, SetupError
from memory.index.protocol import (
    LARGE_AUDIENCE,
    MAX_PIECES,
    NO_FILTER,
    OVERSAMPLING,
    Dense,
    Entry,
    Filter,
    Hit,
    Reveal,
    Sparse,
    as_stored,
)
from memory.index.traits import Traits
from memory.store.database import in_batches

P = ParamSpec("P")
T = TypeVar("T")

RETRY_WAITS = (0.1, 0.5)  # Every call here is safe to make twice.
OLDEST_SERVER = (1, 19)  # The first that can weigh words by one audience's memories alone.
POINTS_AT_ONCE = 200  # A request may have 32 MB, and a point of 4,096 dimensions takes 90 kB.
BAD_REQUEST, BAD_KEY = (400, 413, 422), (401, 403)
QUANTISATION = models.TurboQuantization(
    turbo=models.TurboQuantQuantizationConfig(bits=models.TurboQuantBitSize.BITS4)
)
EXACT = models.SearchParams(exact=True, quantization=models.QuantizationSearchParams(ignore=True))
RESCORED = models.SearchParams(
    quantization=models.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
)


def _status(error: BaseException | None) -> int | None:
    return error.status_code if isinstance(error, UnexpectedResponse) else None


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, ApiException | QdrantException) and _status(error) not in BAD_REQUEST + BAD_KEY


def _with_retries(call: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Retry a call, which the client never does, and then raise IndexUnavailableError."""

    @wraps(call)
    async def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        retry = AsyncRetrying(
            retry=retry_if_exception(_is_transient),
            wait=wait_chain(*map(wait_fixed, RETRY_WAITS)),
            stop=stop_after_attempt(len(RETRY_WAITS) + 1),
            reraise=True,
        )
        try:
            return await retry(call, *args, **kwargs)
        except (ApiException, QdrantException) as error:
            if _status(error) in BAD_REQUEST:
                raise
            raise IndexUnavailableError from error

    return retrying


@asynccontextmanager
async def _with_setup_errors() -> AsyncIterator[None]:
    """Turn Qdrant's refusal of a start-up call into a SetupError that says what to change."""
    try:
        yield
    except UnexpectedResponse as error:
        reason = error.content.decode(errors="replace")[:300]
        raise SetupError(
            f"Qdrant refused to set up the collection ({reason}): check the QDRANT_ settings."
        ) from None
    except IndexUnavailableError as error:
        if _status(error.__cause__) in BAD_KEY:
            raise SetupError(
                "Qdrant refused access: set QDRANT_API_KEY to a key that may create collections and write."
            ) from None
        raise


class ServerIndex:
    def __init__(
        self,
        client: AsyncQdrantClient,
        collection: str = "confidant",
        *,
        shards: int = 1,
        replicas: int = 1,
        reveal: Reveal = as_stored,
    ) -> None:
        self._client = client
        self._collection = collection
        self._shards = shards
        self._replicas = replicas
        self._reveal = reveal
        # Remembered, since asking costs a request. A stale size costs only a little speed or exactness.
        self._sizes: TTLCache[tuple[str, ...], int] = TTLCache(10_000, ttl=3600)

    @_with_setup_errors()
    @_with_retries
    async def open(self, dimensions: int) -> str | None:
        version = (await self._client.info()).version
        if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_SERVER:
            oldest = ".".join(map(str, OLDEST_SERVER))
            raise SetupError(f"Qdrant {version} is too old: upgrade the server to {oldest} or later.")
        if not await self._client.collection_exists(self._collection):
            return None
        collection = await self._client.get_collection(self._collection)
        stamp = (collection.config.metadata or {}).get("built_with")
        return str(stamp) if stamp else None

    @_with_setup_errors()
    @_with_retries
    async def reset(self, stamp: str, dimensions: int) -> None:
        if await self._client.collection_exists(self._collection):
            await self._client.delete_collection(self._collection)
        await self._client.create_collection(
            self._collection,
            vectors_config={"dense": models.VectorParams(size=dimensions, distance=models.Distance.COSINE)},
            sparse_vectors_config={"words": models.SparseVectorParams(modifier=models.Modifier.IDF)},
            hnsw_config=models.HnswConfigDiff(m=0),
            quantization_config=QUANTISATION,
            shard_number=self._shards,
            replication_factor=self._replicas,
        )
        tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
        await self._client.create_payload_index(self._collection, "keys", tenant)
        for field in ("memory", "piece", "secondhand", "at"):
            await self._client.create_payload_index(self._collection, field, models.PayloadSchemaType.INTEGER)
        # Last, so that a collection left without its payload indexes is never taken for a sound one.
        await self._client.update_collection(self._collection, metadata={"built_with": stamp})

    @_with_retries
    async def put(self, entries: Sequence[Entry]) -> None:
        points = [
            models.PointStruct(
                id=point_id, vector={"dense": dense, "words": _sparse(sparse)}, payload=payload
            )
            for entry in entries
            for point_id, dense, sparse, payload in entry.points()
        ]
        for batch in in_batches(points, POINTS_AT_ONCE):
            await self._client.upsert(self._collection, batch)

    @_with_retries
    async def remove(self, memory_ids: Collection[int]) -> None:
        if memory_ids:
            await self._client.delete(self._collection, _has_any("memory", memory_ids))

    @_with_retries
    async def search(
        self, keys: Sequence[str], vector: Dense | Sparse, limit: int, only: Filter = NO_FILTER
    ) -> list[Hit]:
        allowed = wanted = _has_any("keys", keys)
        if only.without:
            wanted = models.Filter(must=[wanted], must_not=[_has_any("keys", only.without)])
        if only.also:
            wanted = models.Filter(must=[wanted, *(_has_any("keys", some) for some in only.also)])
        if only.firsthand:
            wanted = models.Filter(must=[wanted, _is_zero("secondhand")])
        if within := only.within:
            times = models.Range(gte=int(within.since.timestamp()), lte=within.until.timestamp())
            wanted = models.Filter(must=[wanted, models.FieldCondition(key="at", range=times)])
        if isinstance(vector, Sparse):
            params = models.SearchParams(idf=models.IdfCorpusParams(corpus=allowed))
        else:
            params = RESCORED if await self._size(keys, allowed) >= LARGE_AUDIENCE else EXACT
        response = await self._client.query_points(
            self._collection,
            _sparse(vector) if isinstance(vector, Sparse) else vector,
            using="words" if isinstance(vector, Sparse) else "dense",
            query_filter=wanted,
            search_params=params,
            limit=limit,
            with_payload=["traits"],
        )
        return [
            Hit(int(p.id) // MAX_PIECES, self._reveal(Traits(*(p.payload or {})["traits"])), p.score)
            for p in response.points
        ]

    async def _size(self, keys: Sequence[str], allowed: models.Filter) -> int:
        """Return about how many points an audience has."""
        if (size := self._sizes.get(tuple(keys))) is None:
            size = (await self._client.count(self._collection, allowed, exact=False)).count
            self._sizes[tuple(keys)] = size
        return size

    @_with_retries
    async def holds_any(self, keys: Sequence[str]) -> bool:
        found, _ = await self._client.scroll(
            self._collection, _has_any("keys", keys), limit=1, with_payload=False
        )
        return bool(found)

    @_with_retries
    async def count(self) -> int:
        return (await self._client.count(self._collection, _is_zero("piece"))).count

    async def compact(self) -> None:
        """Do nothing: the server's optimiser purges its files by itself."""

    async def close(self) -> None:
        await self._client.close()


def _sparse(vector: Sparse) -> models.SparseVector:
    return models.SparseVector(indices=vector.indices, values=vector.values)


def _has_any(field: str, values: Collection[Any]) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))])


def _is_zero(field: str) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key=field, match=models.MatchValue(value=0))])
