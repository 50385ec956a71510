"""What an index and an embedder must do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Dense = list[float]

# A memory's pieces take consecutive point ids, so that a hit names its memory without a payload.
MAX_PIECES = 64


class Sparse(NamedTuple):
    indices: list[int]
    values: list[float]


@dataclass(frozen=True)
class Entry:
    """One memory in the index: vectors, ids and audience keys, and no text."""

    memory_id: int
    keys: list[str]
    slot: int | None
    pieces: Sequence[tuple[Dense, Sparse]]

    def points(self) -> list[tuple[int, Dense, Sparse, dict[str, object]]]:
        payload = {"memory": self.memory_id, "keys": self.keys, "slot": self.slot}
        return [
            (self.memory_id * MAX_PIECES + number, dense, sparse, {**payload, "piece": number})
            for number, (dense, sparse) in enumerate(self.pieces)
        ]


class Hit(NamedTuple):
    memory_id: int
    slot: int | None
    score: float


class Index(Protocol):
    async def open(self, stamp: str) -> bool:
        """Whether a sound index is there that was built as `stamp` says."""

    async def reset(self, stamp: str, dimensions: int) -> None:
        """Replace whatever is there with an empty index."""

    async def put(self, entries: Sequence[Entry]) -> None: ...

    async def remove(self, memory_ids: Collection[int]) -> None: ...

    async def search(
        self, keys: Sequence[str], dense: Dense, sparse: Sparse, limit: int
    ) -> tuple[list[Hit], list[Hit]]:
        """The best pieces by meaning and by words, among the memories that have one of the keys."""

    async def count(self) -> int:
        """How many memories it holds."""

    async def close(self) -> None: ...


class Embedder(Protocol):
    name: str
    dimensions: int

    async def embed_query(self, text: str) -> Dense:
        """Never waits behind `embed_documents`."""

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]: ...
