"""Disguises all that an index holds with the host's key, and leaves every score as it was.

Words and audience keys become keyed hashes, and speakers are encrypted. Vectors are turned by a secret rotation,
which is weaker than encryption: it still shows which memories are alike, and known texts give it away.
"""

import hashlib
import struct
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from memory.encryption import Key
from memory.index.protocol import NO_FILTER, Dense, Entry, Filter, Hit, Index, Reveal, Sparse
from memory.index.traits import Traits

CACHED = 20_000


class KeyedIndex:
    def __init__(self, build: Callable[[Reveal], Index], key: Key) -> None:
        self._index = build(self._revealed)  # It decrypts a point's traits once, where it caches them.
        self._key = key
        self._ending = f" key {key.label.hex()}"
        self._hashing = hashlib.blake2b(key=key.derived("index"), digest_size=12)
        # Each search uses the keys, words and speakers of the last ones.
        self._hashed_key = lru_cache(CACHED)(lambda name: _as_keyword(self._hash(name)))
        self._hashed_word = lru_cache(CACHED)(lambda word: int.from_bytes(self._hash(str(word))[:4]))
        self._encrypted = lru_cache(CACHED)(lambda speaker: _numbers(key.encrypt(_bytes(speaker))))
        self._decrypted = lru_cache(CACHED)(lambda speaker: _numbers(key.decrypt(_bytes(speaker))))

    async def open(self, dimensions: int) -> str | None:
        if dimensions:
            _rotation(self._key, dimensions)  # No reply should wait for it.
        stamp = await self._index.open(dimensions)
        if stamp and not stamp.endswith(self._ending):
            return "for another key"
        return stamp and stamp.removesuffix(self._ending)

    async def reset(self, stamp: str, dimensions: int) -> None:
        await self._index.reset(stamp + self._ending, dimensions)

    async def put(self, entries: Sequence[Entry]) -> None:
        turned = iter(self._turned([dense for entry in entries for dense, _ in entry.pieces]))
        await self._index.put(
            [
                Entry(
                    entry.memory_id,
                    self._keys(entry.keys),
                    entry.traits._replace(speaker=self._encrypted(tuple(entry.traits.speaker))),
                    [(next(turned), self._words(words)) for _, words in entry.pieces],
                )
                for entry in entries
            ]
        )

    async def search(
        self, keys: Sequence[str], vector: Dense | Sparse, limit: int, only: Filter = NO_FILTER
    ) -> list[Hit]:
        vector = self._words(vector) if isinstance(vector, Sparse) else self._turned([vector])[0]
        if only.without or only.also:
            only = only._replace(without=self._keys(only.without), also=list(map(self._keys, only.also)))
        return await self._index.search(self._keys(keys), vector, limit, only)

    async def holds_any(self, keys: Sequence[str]) -> bool:
        return await self._index.holds_any(self._keys(keys))

    async def remove(self, memory_ids: Collection[int]) -> None:
        await self._index.remove(memory_ids)

    async def count(self) -> int:
        return await self._index.count()

    async def compact(self) -> None:
        await self._index.compact()

    async def close(self) -> None:
        await self._index.close()

    def _revealed(self, traits: Traits) -> Traits:
        return traits._replace(speaker=self._decrypted(tuple(traits.speaker)))

    def _hash(self, text: str) -> bytes:
        hashing = self._hashing.copy()
        hashing.update(text.encode())
        return hashing.digest()

    def _keys(self, keys: Sequence[str]) -> list[str]:
        return list(map(self._hashed_key, keys))

    def _words(self, words: Sparse) -> Sparse:
        # Through a dict, since two words may now share a hash, and an index takes each once.
        weights = dict(zip(map(self._hashed_word, words.indices), words.values, strict=True))
        return Sparse(list(weights), list(weights.values()))

    def _turned(self, vectors: Sequence[Dense]) -> list[Dense]:
        if not vectors:
            return []
        rows = np.fromiter(chain.from_iterable(vectors), np.float32).reshape(len(vectors), -1)
        turned: list[Dense] = (rows @ _rotation(self._key, rows.shape[1]).T).tolist()
        return turned


def _as_keyword(digest: bytes) -> str:
    """Vary the length, since Edge compares keywords for each point, and tells those of two lengths apart at once."""
    return digest.hex() + "-" * (digest[0] % 16)


def _bytes(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _numbers(data: bytes) -> list[int]:
    return list(struct.unpack(f"<{len(data) // 4}I", data))


@cache
def _rotation(key: Key, dimensions: int) -> NDArray[np.float32]:
    """Return a random orthogonal matrix. It is drawn from SHAKE, since numpy's generators may change."""
    drawn = hashlib.shake_256(key.derived("rotation")).digest(8 * dimensions**2)
    radii, angles = (np.frombuffer(drawn, "<u4").reshape(2, dimensions, dimensions) + 0.5) / 2**32
    q, r = np.linalg.qr(np.sqrt(-2 * np.log(radii)) * np.cos(2 * np.pi * angles))
    # With these signs the factorisation is unique, whichever library made it.
    return np.array(q * np.sign(np.diag(r)), np.float32)
