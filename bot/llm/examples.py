"""Files of model-written example sentences, and their vectors, by which meaning is judged with no chat model."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.errors import describe
from memory.index.protocol import Embedder

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]


class Examples(NamedTuple):
    labels: list[str]
    texts: list[str]
    fitted: Vectors  # By default, each example's vector, of length 1.


class ExampleFile:
    """A text file in which each `[label]` heads the examples under it, one to a line."""

    def __init__(
        self,
        package: str,
        name: str,
        embedder: Embedder,
        cache_dir: Path,
        *,
        fit: Callable[[Sequence[str], Vectors], Vectors] = lambda _, vectors: vectors,
        recipe: str = "",
    ) -> None:
        """`recipe` names what `fit` does, so that a change to it outdates the cache."""
        self._fit = fit
        self._recipe = recipe
        self._source = files(package).joinpath(name)
        self._embedder = embedder
        self._cache_dir = cache_dir
        self._loading = asyncio.Lock()
        self._examples: Examples | None = None

    async def load(self) -> Examples:
        """Return the examples, embedding and fitting them unless that is cached for this embedder."""
        async with self._loading:
            self._examples = self._examples or await self._read()
        return self._examples

    async def _read(self) -> Examples:
        content, label, labels, texts = self._source.read_text(encoding="utf-8"), "", [], []
        for line in content.splitlines():
            if line.startswith("["):
                label = line.strip("[]")
            elif line and not line.startswith("#"):
                labels.append(label)
                texts.append(line)
        key = hashlib.sha256(
            f"{self._embedder.name} {self._embedder.dimensions} {self._recipe} {content}".encode()
        ).hexdigest()
        cached = self._cache_dir / f"examples-{key[:24]}.npy"
        try:
            return Examples(labels, texts, np.load(cached))
        except (OSError, ValueError, EOFError):
            fitted = await asyncio.to_thread(
                self._fit, labels, unit(await self._embedder.embed_documents(texts))
            )
        try:
            self._cache_dir.mkdir(parents=True, exist_ok=True)
            np.save(cached, fitted)
        except OSError as error:
            log.info("The examples' vectors are not cached, so each start embeds them: %s", describe(error))
        return Examples(labels, texts, fitted)


def unit(vectors: object) -> Vectors:
    array = np.array(vectors, dtype=np.float32)
    scaled: Vectors = array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-9)
    return scaled
