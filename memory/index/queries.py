"""Searches an Edge shard: exactly in a small audience, and through quantised vectors in a large one."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import qdrant_edge as edge

from memory.index.protocol import LARGE_AUDIENCE, OVERSAMPLING, Dense, Filter, Sparse

# Filtering a point costs about as much as scoring this many quantised ones.
FILTER_COST = 6
FEW_KEYS = 6  # With no more than these, `_key_by_key` is the quicker form for an audience of any size.

EXACT = edge.SearchParams(exact=True, quantization=edge.QuantizationSearchParams(ignore=True))
ROUGH = edge.SearchParams(quantization=edge.QuantizationSearchParams(rescore=False))
RESCORED = edge.SearchParams(
    quantization=edge.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING)
)


def conditions(keys: Sequence[str], only: Filter) -> list[Any]:
    """Return what a point must meet to be found."""
    must: list[Any] = [_has_any(keys), *map(_has_any, only.also)]
    if only.without:
        must.append(edge.Filter(must_not=[_has_any(only.without)]))
    if only.firsthand:
        must.append(edge.FieldCondition("secondhand", match=edge.MatchValue(0)))
    if within := only.within:
        times = edge.RangeFloat(gte=int(within.since.timestamp()), lte=within.until.timestamp())
        must.append(edge.FieldCondition("at", range=times))
    return must


def by_words(
    shard: edge.EdgeShard, keys: Sequence[str], must: list[Any], words: Sparse, limit: int
) -> list[edge.ScoredPoint]:
    """Return the best points. Rarity is judged within the audience, so scores tell nothing of others' words."""
    audience = edge.Filter(must=[_has_any(keys)])
    if 0 < len(keys) <= FEW_KEYS or _estimate(shard, audience) >= LARGE_AUDIENCE:
        audience = _key_by_key(tuple(keys))
    query = edge.Query.Nearest(edge.SparseVector(*words), "words")
    params = edge.SearchParams(idf=edge.IdfParams(audience))
    return shard.search(edge.SearchRequest(query, limit, filter=edge.Filter(must=must), params=params))


def by_meaning(shard: edge.EdgeShard, must: list[Any], vector: Dense, limit: int) -> list[edge.ScoredPoint]:
    """Return the nearest points. Their scores are exact, however they were picked."""
    query, wanted = edge.Query.Nearest(vector, "dense"), edge.Filter(must=must)
    size = _estimate(shard, wanted)
    if size < LARGE_AUDIENCE:
        return shard.search(edge.SearchRequest(query, limit, filter=wanted, params=EXACT))
    share = size / max(size, _estimate(shard, None))
    if share * FILTER_COST >= 1:
        # Shortlist from the whole index, and filter only those. A full page shows that the list was long enough.
        rough = shard.search(edge.SearchRequest(query, math.ceil(limit * OVERSAMPLING / share), params=ROUGH))
        shortlisted = edge.Filter(must=[edge.HasIdCondition({point.id for point in rough}), *must])
        found = shard.search(edge.SearchRequest(query, limit, filter=shortlisted, params=EXACT))
        if len(found) == limit:
            return found
    return shard.search(edge.SearchRequest(query, limit, filter=wanted, params=RESCORED))


def _has_any(keys: Sequence[str]) -> edge.FieldCondition:
    return _condition(tuple(keys))


@lru_cache(256)  # One answer searches several times with the same keys.
def _condition(keys: tuple[str, ...]) -> edge.FieldCondition:
    return edge.FieldCondition("keys", match=edge.MatchAny(list(keys)))


@lru_cache(256)
def _key_by_key(keys: tuple[str, ...]) -> edge.Filter:
    """Return what `_has_any` does, in a form for which Edge pays more for each key and far less for each point."""
    return edge.Filter(should=[edge.FieldCondition("keys", match=edge.MatchValue(key)) for key in keys])


def _estimate(shard: edge.EdgeShard, wanted: edge.Filter | None) -> int:
    """Return about how many points pass the filter, without visiting them."""
    return shard.count(edge.CountRequest(exact=False, filter=wanted))
