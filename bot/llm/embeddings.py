"""Dense vectors from an OpenAI-compatible endpoint."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Self

import openai

from bot.settings import Settings
from memory.errors import IndexUnavailableError, SetupError
from memory.index.protocol import Dense
from memory.store.database import in_batches

QUERY_SECONDS = 5  # Past this, an answer without recall is better than none.
BATCH = 32  # Some servers take no more.


class RemoteEmbedder:
    def __init__(self, client: openai.AsyncOpenAI, name: str) -> None:
        self._client = client
        self.name = name
        self.dimensions = 0

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator[Self]:
        key = settings.embedding_key.get_secret_value() if settings.embedding_key else "none"
        async with openai.AsyncOpenAI(api_key=key, base_url=settings.embedding_url, timeout=60) as client:
            embedder = cls(client, str(settings.embedding_model))
            try:
                embedder.dimensions = len((await embedder.embed_documents(["hello"]))[0])
            except (IndexUnavailableError, openai.BadRequestError) as error:
                raise SetupError(
                    f"No embedding came from {embedder.name} ({type(error.__cause__ or error).__name__}): "
                    "check CONFIDANT_EMBEDDING_MODEL, CONFIDANT_EMBEDDING_URL and CONFIDANT_EMBEDDING_KEY."
                ) from None
            yield embedder

    async def embed_query(self, text: str) -> Dense:
        async with asyncio.timeout(QUERY_SECONDS):
            return (await self.embed_documents([text]))[0]

    async def embed_documents(self, texts: Sequence[str]) -> list[Dense]:
        vectors: list[Dense] = []
        try:
            for batch in in_batches(texts, BATCH):
                # The client's default, base64, is not understood everywhere.
                answer = await self._client.embeddings.create(
                    model=self.name, input=batch, encoding_format="float"
                )
                ordered = sorted(answer.data, key=lambda item: item.index or 0)
                vectors += [item.embedding for _, item in zip(batch, ordered, strict=True)]
        except openai.BadRequestError:
            raise  # The text is at fault, so waiting will not help.
        except Exception as error:  # The client does not validate a reply, so junk can raise nearly anything.
            raise IndexUnavailableError from error
        return vectors
