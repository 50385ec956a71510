"""Dense vectors from a model that runs in this process."""

import asyncio
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from memory.errors import SetupError
from memory.index.protocol import Dense
from memory.store.database import in_batches

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 4
THREADS = min(2, os.cpu_count() or 1)

# The int8 file recalls as well as the full one, at a quarter of the size.
TextEmbedding.add_custom_model(
    DEFAULT_MODEL, PoolingType.MEAN, True, ModelSource(hf=DEFAULT_MODEL), 384, "onnx/model_quantized.onnx"
)


class LocalEmbedder:
    def __init__(self, name: str, cache_dir: Path) -> None:
        """Load the model, first downloading it with a progress bar if it is not cached."""
        if name.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
            raise SetupError(
                f"fastembed has no model called {name}: set CONFIDANT_EMBEDDING_MODEL to one that it lists, "
                "or remove that setting."
            )
        try:
            # One thread for each text: ONNX's own pool spins after every run, which slows all else.
            self._model = TextEmbedding(name, cache_dir=str(cache_dir), threads=1)
        except Exception as error:  # The hub's client, the file system and ONNX each raise their own.
            raise SetupError(
                f"The embedding model {name} could not be downloaded to {cache_dir}: "
                "check that the folder is writable and huggingface.co can be reached."
            ) from error
        self.name = name
        self.dimensions: int = self._model.embedding_size
        self._queries = ThreadPoolExecutor(1, "embed-query")
        self._documents = ThreadPoolExecutor(THREADS, "embed-documents", _lower_priority)

    async def embed_query(self, text: str) -> Dense:
        def embed() -> Dense:
            vector: Dense = next(iter(self._model.query_embed(text))).tolist()
            return vector

        return await asyncio.get_running_loop().run_in_executor(self._queries, embed)

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]:
        def embed(batch: list[str]) -> dict[str, Dense]:
            return {text: v.tolist() for text, v in zip(batch, self._model.passage_embed(batch), strict=True)}

        # Texts of like length go together, since a batch is padded to its longest.
        loop, vectors = asyncio.get_running_loop(), {}
        # Only a few at a time, so that another caller's texts get a turn.
        for batches in in_batches(in_batches(sorted(texts, key=len), BATCH), 2 * THREADS):
            for embedded in await asyncio.gather(
                *(loop.run_in_executor(self._documents, embed, b) for b in batches)
            ):
                vectors.update(embedded)
        return [vectors[text] for text in texts]


def _lower_priority() -> None:
    """Lower this thread's priority, so replies come first. Only Linux can do so for one thread."""
    if sys.platform == "linux":
        os.nice(10)
