"""The interfaces of an index and an embedder."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from memory.index.traits import Traits
from memory.records import Span

Dense = list[float]
Reveal = Callable[[Traits], Traits]  # Turns traits as they are stored into those of a hit.

# A memory's pieces take consecutive point ids, so that a hit names its memory without a payload.
MAX_PIECES = 64

LARGE_AUDIENCE = 5000  # Points. From here on, quantised vectors pick the candidates of a search by meaning.
OVERSAMPLING = 3  # Candidates that are scored exactly, for each hit that is wanted.


def as_stored(traits: Traits) -> Traits:
    return traits


class Sparse(NamedTuple):
    indices: list[int]
    values: list[float]


@dataclass(frozen=True)
class Entry:
    """One memory in the index: vectors, numbers and audience keys, and no text."""

    memory_id: int
    keys: list[str]
    traits: Traits
    pieces: Sequence[tuple[Dense, Sparse]]

    def points(self) -> list[tuple[int, Dense, Sparse, dict[str, object]]]:
        payload = {
            "memory": self.memory_id,
            "keys": self.keys,
            "at": self.traits.at,
            "traits": list(self.traits),
            "secondhand": int(self.traits.secondhand),  # Edge reads a filter's False as 0.
        }
        return [
            (self.memory_id * MAX_PIECES + number, dense, sparse, {**payload, "piece": number})
            for number, (dense, sparse) in enumerate(self.pieces)
        ]


class Hit(NamedTuple):
    memory_id: int
    traits: Traits
    score: float


class Filter(NamedTuple):
    """What a search demands of a memory, besides one of its keys."""

    without: Sequence[str] = ()  # Keys that it must not have.
    within: Span | None = None
    firsthand: bool = False
    also: Sequence[Sequence[str]] = ()  # It must have a key of each of these lists too.


NO_FILTER = Filter()


class Index(Protocol):
    async def open(self, dimensions: int) -> str | None:
        """Open the index and return the stamp that it was built with, or None if it is missing or damaged."""

    async def reset(self, stamp: str, dimensions: int) -> None:
        """Replace whatever is there with an empty index."""

    async def put(self, entries: Sequence[Entry]) -> None:
        """Add or update memories. A memory's text never changes, so neither do its pieces."""

    async def remove(self, memory_ids: Collection[int]) -> None: ...

    async def search(
        self, keys: Sequence[str], vector: Dense | Sparse, limit: int, only: Filter = NO_FILTER
    ) -> list[Hit]:
        """Return the best pieces, by meaning or by words, of the memories that have one of the keys."""

    async def holds_any(self, keys: Sequence[str]) -> bool:
        """Return whether any memory has one of the keys."""

    async def count(self) -> int:
        """Return the number of memories in the index."""

    async def compact(self) -> None:
        """Purge removed memories from the index's files, if this process owns them."""

    async def close(self) -> None: ...


class Embedder(Protocol):
    """Gives all zeros for a text that its model refuses, and raises IndexUnavailableError in an outage."""

    name: str
    dimensions: int
    symmetric: bool  # A text has the same vector as a query and as a document.

    def can_read(self, text: str) -> bool:
        """Return whether the model understands the text. If it does not, the text's cosines may only rank."""

    async def embed_query(self, text: str) -> Dense:
        """Return a query's vector, without waiting behind `embed_documents`."""

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]: ...
