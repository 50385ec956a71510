"""A large audience is searched by other means than a small one, and must get the same answers."""

import asyncio
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import qdrant_edge as edge

from memory.errors import IndexUnavailableError
from memory.index import documents, generations, queries
from memory.index.edge import EdgeIndex
from memory.index.protocol import Entry, Filter, Sparse
from memory.records import Span
from tests.memory.index.test_index import TRAITS, entry

DIMENSIONS, POINTS = 64, 1500
VECTORS = np.random.default_rng(0).normal(size=(POINTS, DIMENSIONS)).tolist()
QUESTIONS = np.random.default_rng(1).normal(size=(10, DIMENSIONS)).tolist()
EARLY = Span(datetime.fromtimestamp(0, UTC), datetime.fromtimestamp(900, UTC))


def entries():
    return [
        Entry(
            n,
            [f"half {n % 2}", f"tenth {n % 10}"],
            TRAITS._replace(at=n, secondhand=n % 3 == 0),
            [(vector, Sparse([n % 7, 7 + n % 97], [1 + n / POINTS] * 2))],
        )
        for n, vector in enumerate(VECTORS)
    ]


@pytest.fixture
async def index(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "LARGE_AUDIENCE", 50)
    index = EdgeIndex(tmp_path / "index")
    await index.reset("first", DIMENSIONS)
    await index.put(entries())
    yield index
    await index.close()


async def nearest(index, keys, vector, limit=10):
    return [hit.memory_id for hit in await index.search(keys, vector, limit)]


@pytest.mark.parametrize(
    "keys", [["half 0", "half 1"], ["half 0", "tenth 2", "tenth 3", "none"], ["tenth 1"]]
)
@pytest.mark.parametrize("narrowed", [{}, {"firsthand": True}, {"within": EARLY}])
async def test_hits_and_scores_are_those_of_an_exact_search(index, monkeypatch, keys, narrowed):
    vectors = [*QUESTIONS, Sparse([1, 20], [1.0, 1.0])]
    quick = [await index.search(keys, vector, 10, Filter(**narrowed)) for vector in vectors]
    monkeypatch.setattr(queries, "LARGE_AUDIENCE", 10 * POINTS)
    for vector, hits in zip(vectors, quick, strict=True):
        exact = await index.search(keys, vector, 10, Filter(**narrowed))
        assert len(hits) == 10
        assert [hit.memory_id for hit in hits] == [hit.memory_id for hit in exact]
        assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in exact], abs=1e-5)


async def test_what_others_said_neither_shows_nor_crowds_out_nor_changes_a_score(index):
    words = Sparse([1], [1.0])
    before = await nearest(index, ["half 0"], QUESTIONS[0]), await index.search(["half 0"], words, 10)
    await index.put([entry(POINTS + n, "ben", dense=QUESTIONS[0], words=words) for n in range(300)])
    assert (
        await nearest(index, ["half 0"], QUESTIONS[0]),
        await index.search(["half 0"], words, 10),
    ) == before


async def test_a_removal_a_narrowing_and_a_late_vector_count_at_once_and_after_compaction(index):
    removed, narrowed, *rest = await nearest(index, ["half 0"], QUESTIONS[0])
    await index.remove([removed])
    await index.put([entry(narrowed, "ana", dense=VECTORS[narrowed])])
    for dense in ([0.0] * DIMENSIONS, QUESTIONS[0]):  # The embedder was away at first.
        await index.put([entry(POINTS, "half 0", dense=dense)])
    await index.put([entry(POINTS + n, "half 0", dense=[0.0] * DIMENSIONS) for n in range(1, 100)])
    assert await nearest(index, ["half 0"], QUESTIONS[0], 9) == [POINTS, *rest]
    await index.compact()
    assert await nearest(index, ["half 0"], QUESTIONS[0], 9) == [POINTS, *rest]


async def test_compaction_leaves_none_of_the_old_files_however_far_it_got(index, tmp_path, monkeypatch):
    folder, expected = tmp_path / "index", await nearest(index, ["half 0"], QUESTIONS[0])
    switch = generations.switch

    def as_a_kill_would_leave_it(*arguments):
        subprocess.run(["cp", "-R", folder, tmp_path / "before"], check=True)
        switch(*arguments)
        subprocess.run(["cp", "-R", folder, tmp_path / "after"], check=True)

    await index.compact()
    old = set(folder.rglob("wal"))
    monkeypatch.setattr(generations, "switch", as_a_kill_would_leave_it)
    await index.compact()
    await index.close()
    for name, is_old in (("before", True), ("after", False), ("index", False)):
        reopened = EdgeIndex(tmp_path / name)
        assert await reopened.open(DIMENSIONS) == "first"
        assert await nearest(reopened, ["half 0"], QUESTIONS[0]) == expected
        await reopened.close()
        (log,) = (tmp_path / name).rglob("wal")
        assert (folder / log.relative_to(tmp_path / name) in old) == is_old
    assert {path.name for path in tmp_path.iterdir()} == {"before", "after", "index"}


async def test_emptying_the_index_ends_a_compaction(index):
    compacting = asyncio.create_task(index.compact())
    await asyncio.sleep(0)
    await index.reset("second", 2)
    await index.put([entry(1, "ana")])
    with pytest.raises(IndexUnavailableError):
        await compacting
    await index.close()
    assert (await index.open(2), await index.count()) == ("second", 1)


KILLED = """
import asyncio, os, pathlib, signal, sys
from tests.memory.index.test_large_audiences import DIMENSIONS, POINTS, QUESTIONS, EdgeIndex, entry

async def write():
    index = EdgeIndex(pathlib.Path(sys.argv[1]))
    await index.open(DIMENSIONS)
    await index.put([entry(POINTS + n, "half 0", dense=vector) for n, vector in enumerate(QUESTIONS)])
    await index.remove([0])
    os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(write())
"""


async def test_writes_just_before_a_kill_are_found(index, tmp_path):
    await index.close()
    command = [sys.executable, "-c", KILLED, str(tmp_path / "index")]
    killed = subprocess.run(command, cwd=Path(__file__).parents[3], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert await index.open(DIMENSIONS) == "first"
    for n, vector in enumerate(QUESTIONS):
        assert await nearest(index, ["half 0"], vector, 1) == [POINTS + n]
    assert 0 not in await nearest(index, ["half 0"], VECTORS[0])


async def test_an_index_with_an_older_layout_is_rebuilt(start_chat, start_core, data_dir, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(documents, "RECIPE", 3)  # The last that an index without the "at" field can have.
        chat = await start_chat()
        await chat.direct("ana", "The quokka bites")
        await chat.settle()
        await start_core.stop()
    shard = edge.EdgeShard.load(str(data_dir / "index"))
    shard.update(edge.UpdateOperation.delete_field_index("at"))
    shard.close()

    chat = await start_chat()
    await chat.settle()
    assert "The quokka bites" in (await chat.direct("ana", "/memory search quokka")).texts
    await start_core.stop()
    shard = edge.EdgeShard.load(str(data_dir / "index"))
    assert "at" in shard.info().payload_schema
    shard.close()
