"""Builds a running core from the settings."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

import filelock
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from sqlalchemy.exc import DatabaseError

from bot import model
from bot.core import Core
from bot.embeddings import RemoteEmbedder
from bot.learning import background, summaries
from bot.learning.topics import Topics
from bot.rate_limit import RateLimit
from bot.services import Services
from bot.settings import Settings
from bot.shared import Shared
from bot.wording import counted
from memory.erasure import Erasure, Retention
from memory.errors import SetupError
from memory.index.edge import EdgeIndex
from memory.index.embedder import DEFAULT_MODEL, LocalEmbedder
from memory.index.indexer import Indexer
from memory.index.protocol import Embedder, Index
from memory.priority import Uses
from memory.recall.search import Recall
from memory.store import jobs, turns
from memory.store.migrations import migrate
from memory.store.sqlite import SqliteDatabase
from memory.worker import Handler, Worker

DATABASE_FILE = "confidant.db"


@asynccontextmanager
async def open_core(settings: Settings, *, reindex: bool = False) -> AsyncIterator[Core]:
    async with AsyncExitStack() as stack:
        stack.enter_context(_sole_use_of(settings.data_dir))
        database = SqliteDatabase(settings.data_dir / DATABASE_FILE)
        stack.push_async_callback(database.close)
        try:
            await migrate(database)
        except DatabaseError as error:
            raise SetupError(
                f"The database cannot be opened ({error.orig}): restore it from a backup."
            ) from None
        async with database.write() as transaction:
            await jobs.release_all(transaction)  # Whoever held them is gone, since the folder is ours.

        # Before the index is touched, so that a wrong model name leaves it whole.
        embedder = await _embedder(settings, stack)
        index = _index(settings)
        stack.push_async_callback(index.close)
        indexer = Indexer(database, index, embedder)
        erasure = Erasure(database, Retention(settings.keep_messages_days, settings.keep_facts_days))
        await indexer.open(afresh=reindex)
        chat_model, learning_model = await _models(settings, stack)
        services = Services(
            settings=settings,
            database=database,
            recall=Recall(database, index, embedder, settings.timezone),
            erasure=erasure,
            worker=Worker(database),
            model=chat_model,
            learning_model=learning_model,
            embedder=embedder,
            topics=Topics(embedder),
            uses=Uses(database),
            shared=Shared(settings.reply_cache_seconds),
            rate_limit=RateLimit(settings.rate_limit),
        )
        worker = services.worker
        worker.handlers = _handlers(services, indexer, index)
        await _finish_rebuilding(indexer, worker)
        await worker.schedule_standing_jobs()
        stack.push_async_callback(services.uses.save)
        for work in (worker.run(), services.uses.keep_saving()):
            task = asyncio.create_task(work)
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
        yield Core(services)


def _handlers(services: Services, indexer: Indexer, index: Index) -> dict[str, Handler]:
    """In the order of their causes, which is the order in which they are settled."""
    erasure, paid = services.erasure, bool(services.learning_model)
    return {
        jobs.TRIM: Handler(erasure.trim_context, batch=100),
        jobs.TIDY: Handler(erasure.tidy, every=600),
        jobs.LEARN: Handler(
            partial(background.learn, services), again_after=turns.LEARN_AFTER_QUIET if paid else 0
        ),
        jobs.SUMMARISE: Handler(
            partial(summaries.summarise, services), again_after=turns.SITTING_GAP.total_seconds()
        ),
        jobs.INDEX: Handler(indexer.sync, batch=64),
        jobs.SCRUB: Handler(erasure.scrub),
        jobs.COMPACT: Handler(lambda _: index.compact()),
    }


async def _models(settings: Settings, stack: AsyncExitStack) -> list[model.ChatModel | None]:
    names = (settings.model, settings.learning_model or settings.model)
    if not any(names):
        return [None, None]
    client = await stack.enter_async_context(model.connect(settings))
    return [model.ChatModel(client, name, settings.model_timeout) if name else None for name in names]


@contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / "lock", blocking=False, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise SetupError(
            f"The data folder {folder} is in use by another Confidant: "
            "stop that one, or set another CONFIDANT_DATA_DIR."
        ) from None
    except OSError as error:
        raise SetupError(
            f"The data folder {folder} cannot be used ({error.strerror}): "
            "set CONFIDANT_DATA_DIR to a writable folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


async def _embedder(settings: Settings, stack: AsyncExitStack) -> Embedder:
    if settings.embedding_url:
        return await stack.enter_async_context(RemoteEmbedder.connect(settings))
    return LocalEmbedder(settings.embedding_model or DEFAULT_MODEL, settings.cache_dir)


async def _finish_rebuilding(indexer: Indexer, worker: Worker) -> None:
    if left := await indexer.left_to_rebuild():
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
            # The bar itself is drawn only on a terminal.
            progress.print(f"Rebuilding the index: {counted(left, 'memory', 'memories')} to go.")
            task = progress.add_task("Indexing", total=left)
            await worker.settle(jobs.INDEX, lambda done: progress.advance(task, done), until_failure=True)
        if await indexer.left_to_rebuild():
            raise SetupError(
                "The index could not be rebuilt: check the embedder and the index, "
                "then start again to resume."
            )


def _index(settings: Settings) -> Index:
    if not settings.qdrant_url:
        return EdgeIndex(settings.data_dir / "index")
    # Imported only if used: it takes a second and 40 MB.
    from qdrant_client import AsyncQdrantClient

    from memory.index.server import ServerIndex

    return ServerIndex(AsyncQdrantClient(settings.qdrant_url, check_compatibility=False))
