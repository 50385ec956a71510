"""One contract for both indexes. The server's is driven through its client's local mode."""

import pytest
from qdrant_client import AsyncQdrantClient

from memory.index.edge import EdgeIndex
from memory.index.protocol import Entry, Sparse
from memory.index.server import ServerIndex
from memory.index.traits import Traits

pytestmark = pytest.mark.filterwarnings("ignore:(Payload indexes have no effect|Local mode performs exact)")

EAST, NORTH, BETWEEN = [1.0, 0.0], [0.0, 1.0], [0.6, 0.8]
TEA, COFFEE, NO_WORDS = Sparse([1], [1.0]), Sparse([2], [1.0]), Sparse([], [])
TRAITS = Traits(2**53 - 1, 1_700_000_000, 20, [2**32 - 1], False, False, False, False)


def entry(memory_id, *keys, dense=EAST, words=TEA, secondhand=False):
    return Entry(memory_id, list(keys), TRAITS._replace(secondhand=secondhand), [(dense, words)])


async def found(index, *keys, dense=EAST, words=TEA, limit=10, **more):
    return [[hit.memory_id for hit in await index.search(keys, v, limit, **more)] for v in (dense, words)]


@pytest.fixture(params=["edge", "server"])
async def connect(request, tmp_path):
    """Each call closes the index and gives a new one on the same storage."""
    opened = []

    async def connect():
        if opened:
            await opened.pop().close()
        folder = tmp_path / "index"
        edge = request.param == "edge"
        opened.append(EdgeIndex(folder) if edge else ServerIndex(AsyncQdrantClient(path=str(folder))))
        return opened[0]

    yield connect
    await opened.pop().close()


@pytest.fixture
async def index(connect):
    index = await connect()
    assert await index.open(2) != "first"
    await index.reset("first", 2)
    return index


async def test_memories_are_found_by_meaning_and_by_words_best_first(index):
    await index.put(
        [
            entry(1, "ana", words=COFFEE),
            entry(2, "ana", dense=NORTH),
            entry(3, "ana", dense=BETWEEN, words=NO_WORDS),
        ]
    )
    assert await found(index, "ana") == [[1, 3, 2], [2]]
    assert await found(index, "ana", dense=NORTH, words=NO_WORDS, limit=2) == [[2, 3], []]


async def test_only_memories_with_one_of_the_keys_are_found_however_many_others_fit_better(index):
    await index.put([entry(n, "said ben") for n in range(10, 40)])
    await index.put([entry(1, "said ana", "other", dense=BETWEEN), entry(2, "owned ana", dense=NORTH)])
    assert [sorted(ids) for ids in await found(index, "said ana", "owned ana", limit=2)] == [[1, 2], [1, 2]]
    assert await found(index, "said") == await found(index) == [[], []]


async def test_scores_tell_nothing_of_what_others_said(index):
    await index.put([entry(1, "ana"), entry(2, "ana", words=COFFEE)])
    before = await index.search(["ana"], TEA, 1)
    await index.put([entry(n, "ben") for n in range(10, 40)])
    assert await index.search(["ana"], TEA, 1) == before


async def test_putting_a_memory_again_replaces_its_keys(index):
    await index.put([entry(1, "channel")])
    await index.put([entry(1, "dm")])
    assert await found(index, "channel") == [[], []]
    assert await found(index, "dm") == [[1], [1]]
    assert await index.count() == 1


async def test_a_memory_in_pieces_is_counted_and_removed_as_one(index):
    await index.put([Entry(1, ["ana"], TRAITS, [(EAST, TEA), (NORTH, COFFEE)]), entry(2, "ana")])
    assert await index.count() == 2
    for vector in (NORTH, COFFEE):
        assert [hit[:2] for hit in await index.search(["ana"], vector, 1)] == [(1, TRAITS)]
    await index.remove([1, 99])
    await index.remove([])
    assert await found(index, "ana") == [[2], [2]]


async def test_an_index_outlasts_a_restart_but_not_a_change_of_model(index, connect):
    await index.put([entry(1, "ana")])
    index = await connect()
    assert await index.open(2) == "first"
    assert await found(index, "ana") == [[1], [1]]

    index = await connect()
    assert await index.open(2) != "second"
    await index.reset("second", 3)
    await index.put([entry(2, "ana", dense=[0.0, 0.0, 1.0])])
    assert await found(index, "ana", dense=[0.0, 0.0, 1.0]) == [[2], [2]]


async def test_a_search_can_leave_out_what_is_secondhand(index):
    await index.put([entry(1, "ana", secondhand=True), entry(2, "ana", dense=NORTH), entry(3, "ben")])
    assert await found(index, "ana", firsthand_only=True) == [[2], [2]]
