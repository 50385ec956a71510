"""The embedded index: Qdrant's own engine, in this process.

Edge holds the GIL, so a thread would hide nothing. Its calls run on the event loop, in small batches.
Its files are sparse and mapped into memory, so a write to a full disk would kill the process with SIGBUS.
"""

import asyncio
import itertools
import logging
import math
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import qdrant_edge as edge

from memory.errors import IndexDamagedError, IndexUnavailableError, describe
from memory.index import generations, queries
from memory.index.protocol import MAX_PIECES, NO_FILTER, Dense, Entry, Filter, Hit, Reveal, Sparse, as_stored
from memory.index.traits import Traits
from memory.store.disk import MEGABYTE, DiskFullError, read_ahead, require_room, require_writable, room_to_map

log = logging.getLogger(__name__)

MOST_MEMORIES = 300_000  # Beyond this, searches hold up other replies, and compacting takes ever longer.
NEAR_THE_LIMIT = 0.8
STAMP_FILE = "built-with.txt"
SIZE_CHECK_SECONDS = 6 * 3600
SLOW_SEARCH_SECONDS = 0.001
COPY_BATCH = 50
BATCHES_PER_FLUSH = 40  # A flush holds the GIL for as long as it has pages to write.
CACHED_TRAITS = 30_000
ROOM_TO_OPEN = MEGABYTE // 4
ROOM_TO_CREATE = 12 * MEGABYTE  # What an empty index takes on a tmpfs.
READ_WHOLE_ON_LOAD = ("chunk_*.mmap", "payload_index/**/*.dat", "flags_*.dat")
PAYLOADS = "payload_storage/*.dat"
_FIRST_PIECES = edge.Filter(must=[edge.FieldCondition("piece", match=edge.MatchValue(0))])


def size_warning(memories: int) -> str | None:
    """Return what to tell the host of an embedded index with this many memories, if it is near its limit."""
    if memories < NEAR_THE_LIMIT * MOST_MEMORIES:
        return None
    return (
        f"The embedded index holds about {memories:,} memories, and is meant for up to {MOST_MEMORIES:,}: "
        "set QDRANT_URL to a Qdrant server, or let messages expire with CONFIDANT_KEEP_MESSAGES_DAYS."
    )


class EdgeIndex:
    """The index in a local folder.

    The caller must hold the data folder's lock: Edge reports a second process just as it does damage.
    """

    def __init__(self, folder: Path, reveal: Reveal = as_stored) -> None:
        self._folder = folder
        self._reveal = reveal
        self._opened: edge.EdgeShard | None = None
        self._dimensions = 0
        self._copy: edge.EdgeShard | None = None
        self._scratch = folder.with_name(f"{folder.name}.copy")
        # Reading the hits' payloads takes longer than finding them.
        self._traits: dict[int, Traits] = {}
        self._short_of_room = False
        self._size_checked_at = -math.inf

    @property
    def _shard(self) -> edge.EdgeShard:
        if self._opened is None:
            raise IndexUnavailableError
        return self._opened

    async def open(self, dimensions: int) -> str | None:
        self._dimensions = dimensions
        shutil.rmtree(self._scratch, ignore_errors=True)  # From a compaction that was cut short.
        # Edge reports these two just as it does damage.
        require_writable([self._folder])
        require_writable(self._folder.rglob("*"))
        stamp_file = self._folder / STAMP_FILE
        if not stamp_file.exists():
            return None
        generations.set_aside_others(self._folder, self._scratch, keep=STAMP_FILE)
        shutil.rmtree(self._scratch, ignore_errors=True)
        require_room(self._folder, reserve=ROOM_TO_OPEN)  # The probe below needs some too.
        mapped = {file for pattern in READ_WHOLE_ON_LOAD for file in self._folder.rglob(pattern)}
        require_room(self._folder, room_to_map(self._folder, mapped), reserve=ROOM_TO_OPEN)
        try:
            with _as_damage():
                self._opened = edge.EdgeShard.load(str(generations.current(self._folder)))
                self._try_searching()
        except IndexDamagedError as error:
            log.warning("The index is damaged: %s", describe(error))
            return None
        # Edge drops these from the system's cache, and each hit would then wait for the disk, on the event loop.
        await asyncio.to_thread(read_ahead, self._folder.rglob(PAYLOADS))
        return stamp_file.read_bytes().decode(errors="replace")

    def _try_searching(self) -> None:
        """Search all points for the first one's vectors, since Edge loads files that were cut short."""
        records, _ = self._shard.scroll(edge.ScrollRequest(None, 1, with_payload=True, with_vector=True))
        for record in records:
            for name, vector in cast("dict[str, Any]", record.vector).items():
                query = edge.Query.Nearest(vector, name)
                self._shard.search(edge.SearchRequest(query=query, limit=10, with_payload=True))

    async def reset(self, stamp: str, dimensions: int) -> None:
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        require_room(self._folder.parent, ROOM_TO_CREATE)
        try:
            with _as_damage():
                await self.close()
        except IndexDamagedError as error:
            log.warning("The old index did not close cleanly: %s", describe(error))
        self._dimensions = dimensions
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._opened = _create(self._folder, dimensions)
        (self._folder / STAMP_FILE).write_bytes(stamp.encode())

    async def put(self, entries: Sequence[Entry]) -> None:
        points = [
            edge.Point(point_id, {"dense": dense, "words": edge.SparseVector(*sparse)}, payload)
            for entry in entries
            for point_id, dense, sparse, payload in entry.points()
        ]
        self._update(edge.UpdateOperation.upsert_points(points), len(points))
        if len(self._traits) < CACHED_TRAITS:
            self._traits |= {entry.memory_id * MAX_PIECES: self._reveal(entry.traits) for entry in entries}
        if time.monotonic() - self._size_checked_at > SIZE_CHECK_SECONDS:
            self._size_checked_at = time.monotonic()
            if warning := size_warning(
                self._shard.count(edge.CountRequest(exact=False, filter=_FIRST_PIECES))
            ):
                log.warning("%s", warning)

    async def remove(self, memory_ids: Collection[int]) -> None:
        theirs = edge.Filter(must=[edge.FieldCondition("memory", match=edge.MatchAny(list(memory_ids)))])
        self._update(edge.UpdateOperation.delete_points_by_filter(theirs))
        for memory_id in memory_ids:
            self._traits.pop(memory_id * MAX_PIECES, None)

    def _update(self, operation: edge.UpdateOperation, new_points: int = 0) -> None:
        self._require_room(new_points)
        with _as_damage():
            self._shard.update(operation)
            if self._copy:
                self._copy.update(operation)

    def _room_for(self, points: int) -> int:
        """Return the bytes that points take in the log and the segment, with their words and payload."""
        return points * 2 * (9 * self._dimensions // 2 + 1024)

    def _require_room(self, points: int) -> None:
        """Raise IndexUnavailableError unless there is room for so many points, and log when that begins."""
        try:
            require_room(self._folder.parent, self._room_for(points))
        except DiskFullError as error:
            if not self._short_of_room:
                log.error("%s Indexing waits until then.", error)
            self._short_of_room = True
            raise IndexUnavailableError from error
        self._short_of_room = False

    async def search(
        self, keys: Sequence[str], vector: Dense | Sparse, limit: int, only: Filter = NO_FILTER
    ) -> list[Hit]:
        must, started = queries.conditions(keys, only), time.monotonic()
        with _as_damage():
            if isinstance(vector, Sparse):
                hits = self._hits(queries.by_words(self._shard, keys, must, vector, limit))
            else:
                hits = self._hits(queries.by_meaning(self._shard, must, vector, limit))
        if time.monotonic() - started > SLOW_SEARCH_SECONDS:
            await asyncio.sleep(0)  # An answer makes several in a row, and other replies would wait for all.
        return hits

    def _hits(self, points: list[edge.ScoredPoint]) -> list[Hit]:
        scores = {int(point.id): point.score for point in points}
        if len(self._traits) > CACHED_TRAITS:
            self._traits.clear()
        if unknown := [point for point in scores if point not in self._traits]:
            for record in self._shard.retrieve(list(unknown), with_payload=["traits"], with_vector=False):
                self._traits[int(record.id)] = self._reveal(Traits(*(record.payload or {})["traits"]))
        return [Hit(point // MAX_PIECES, self._traits[point], score) for point, score in scores.items()]

    async def holds_any(self, keys: Sequence[str]) -> bool:
        theirs = edge.Filter(must=queries.conditions(keys, NO_FILTER))
        with _as_damage():
            # The estimate is quicker where there are many, but may round a few down to none.
            return any(
                self._shard.count(edge.CountRequest(exact=exact, filter=theirs)) for exact in (False, True)
            )

    async def count(self) -> int:
        return self._shard.count(edge.CountRequest(filter=_FIRST_PIECES))

    async def compact(self) -> None:
        """Copy the live points to a fresh index, since Edge's log keeps the hashes of removed words."""
        source, copy_folder = self._shard, generations.fresh(self._folder)
        offset: edge.PointId | None = None
        try:
            require_room(
                self._folder, ROOM_TO_CREATE + self._room_for(self._shard.count(edge.CountRequest()))
            )
        except DiskFullError as error:
            log.warning("%s Compacting the index waits until then.", error)
            raise
        try:
            for batch in itertools.count(1):
                started = time.monotonic()
                request = edge.ScrollRequest(offset, COPY_BATCH, with_payload=True, with_vector=True)
                self._require_room(COPY_BATCH)
                with _as_damage():
                    records, offset = self._shard.scroll(request)
                self._copy = self._copy or _create(copy_folder, self._dimensions)
                points = [edge.Point(record.id, record.vector or {}, record.payload) for record in records]
                self._copy.update(edge.UpdateOperation.upsert_points(points))
                if offset is None or batch % BATCHES_PER_FLUSH == 0:
                    self._copy.flush()
                if offset is None:
                    break
                await self._pause(time.monotonic() - started, source)  # Half of the time is left for replies.
            await self._pause(0.1, source)
            source.flush()  # Closing flushes too, but with no pause.
            await self._pause(0.1, source)
            copy = cast("edge.EdgeShard", self._copy)
            copy.flush()
            generations.switch(self._folder, copy_folder)
            self._opened, self._copy = copy, None
            source.close()
        finally:
            self._close_copy()
            generations.set_aside_others(self._folder, self._scratch, keep=STAMP_FILE)
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)

    async def _pause(self, seconds: float, source: edge.EdgeShard) -> None:
        """Let replies run, and give up if the index was closed or emptied meanwhile."""
        await asyncio.sleep(seconds)
        if self._opened is not source:
            raise IndexUnavailableError

    def _close_copy(self) -> None:
        copy, self._copy = self._copy, None
        if copy:
            copy.close()

    async def close(self) -> None:
        self._traits.clear()
        self._close_copy()
        shard, self._opened = self._opened, None
        if shard:
            shard.close()


@contextmanager
def _as_damage() -> Iterator[None]:
    """Turn a failure of Edge into IndexDamagedError. It raises a bare Exception for everything, or panics."""
    try:
        yield
    except BaseException as error:
        if type(error) is Exception or type(error).__name__ == "PanicException":
            raise IndexDamagedError from error
        raise


def _create(folder: Path, dimensions: int) -> edge.EdgeShard:
    folder.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={"dense": edge.EdgeVectorParams(dimensions, edge.Distance.Cosine)},
        sparse_vectors={"words": edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        # No graph: building one holds the GIL for many seconds. Points are quantised as they are written.
        hnsw_config=edge.HnswIndexConfig(m=0, ef_construct=100, full_scan_threshold=10_000),
        quantization_config=edge.TurboQuantQuantizationConfig(bits=edge.TurboQuantBitSize.Bits4),
        max_search_threads=1,
    )
    shard = edge.EdgeShard.create(str(folder), config)
    shard.update(edge.UpdateOperation.create_field_index("keys", edge.KeywordIndexParams(is_tenant=True)))
    for field in ("memory", "piece", "secondhand"):
        shard.update(edge.UpdateOperation.create_field_index(field, edge.IntegerIndexParams(True, False)))
    shard.update(edge.UpdateOperation.create_field_index("at", edge.IntegerIndexParams(False, True)))
    shard.flush()
    return shard
