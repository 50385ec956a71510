"""Builds a running core from the settings."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from sqlalchemy.exc import DatabaseError

from adapters.cli import backups, keys, storage
from adapters.cli.plurals import counted
from bot.conversation.parts import Conversation
from bot.conversation.reply_cache import ReplyCache
from bot.core import Core, install
from bot.documents.keeper import Keeper
from bot.documents.media import Media
from bot.events import Platform
from bot.learning.background import BackgroundLearning
from bot.learning.classifier import Classifier
from bot.learning.learner import Learner
from bot.learning.summaries import Summariser
from bot.learning.threads import ParentPicker
from bot.learning.topics import Topics
from bot.llm import chat
from bot.llm.embeddings import RemoteEmbedder
from bot.llm.slots import Slots
from bot.policy.admission import Admission
from bot.policy.announcements import Announcements
from bot.policy.answering import Answering
from bot.policy.audiences import Audiences
from bot.policy.budget import Budget
from bot.policy.languages import Languages
from bot.policy.paused_turns import PausedTurns
from bot.policy.queues import ConversationQueues
from bot.policy.rate_limit import RateLimiter
from bot.policy.redis import OptionalRedis
from bot.policy.serving import Serving
from bot.services import Services
from bot.settings import Settings, access_lists
from memory.errors import IndexUnavailableError, SetupError
from memory.index.edge import EdgeIndex
from memory.index.embedder import DEFAULT_MODEL, LocalEmbedder
from memory.index.indexer import Indexer
from memory.index.keyed import KeyedIndex
from memory.index.protocol import Embedder, Index, Reveal, as_stored
from memory.index.repair import RepairingIndex
from memory.jobs.worker import Worker
from memory.kinds.facts import Facts
from memory.kinds.notes import Notes
from memory.lifecycle.blocking import QuoteMarker
from memory.lifecycle.echoes import EchoFinder
from memory.lifecycle.edits import Edits
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.expiry import Expiry
from memory.recall.search import Recall
from memory.recall.uses import UseCounter
from memory.store import jobs, unanswered
from memory.store.migrations import migrate, revision
from memory.store.sqlite import ERRORS


@asynccontextmanager
async def open_core(settings: Settings) -> AsyncIterator[Core]:
    """Yield a running core, built from the settings."""
    async with open_services(settings) as services, run_core(services) as core:
        yield core


@asynccontextmanager
async def run_core(services: Services) -> AsyncIterator[Core]:
    """Yield a core on these services, with its background jobs running."""
    async with AsyncExitStack() as stack:
        core = Core(services)
        stack.push_async_callback(services.conversation.uses.save)
        background = [core.run]
        if folder := await backups.folder_of(services.settings, services.database):
            background.append(partial(folder.keep_backing_up, services.database))
        if not services.settings.embedding_url:  # An endpoint is not paid until there is need.
            background.append(services.classifier.prepare)
        for work in background:
            task = asyncio.create_task(work())
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
        yield core


@asynccontextmanager
async def open_services(settings: Settings, *, reindex: bool = False) -> AsyncIterator[Services]:
    """Open the database and the index, migrating and rebuilding as needed, and build the parts on them."""
    # A key file is read once, or changing it would give the next backup a key that the data does not have.
    key = keys.configured(settings)
    settings = keys.in_use(settings, key)
    async with AsyncExitStack() as stack:
        sole = reindex or not (settings.qdrant_url and settings.database_url)
        database = await stack.enter_async_context(storage.claimed_database(settings, sole=sole))
        try:
            if not await revision(database):
                backups.refuse_to_begin_anew(settings)
            await migrate(database)
        except (DatabaseError, *ERRORS) as error:
            raise storage.unreadable_error(error) from None
        if key:
            keys.end_rotation(settings)
            if settings.database_url:
                await storage.keep_key_label(database, key)
        if folder := await backups.folder_of(settings, database):
            await folder.prepare(database)
        if sole:
            async with database.write() as transaction:
                await jobs.release_all(transaction)  # Whoever held them is gone.
                await unanswered.release_all(transaction)

        # Before the index is touched, so that a wrong model name leaves it whole.
        embedder = await open_embedder(settings, stack)
        index = RepairingIndex(build_index(settings), database)
        stack.push_async_callback(index.close)
        indexer = Indexer(database, index, embedder)
        with explaining_qdrant_errors():
            await indexer.open(afresh=reindex)

        platforms: dict[str, Platform] = {}
        model, learning_model, vision_model, speech_model = await _models(settings, stack)
        redis = OptionalRedis(await open_redis(settings, stack))
        worker, budget, topics = Worker(database), Budget(database, settings), Topics(embedder)
        serving = Serving(database, settings, platforms)
        echoes = EchoFinder(database, embedder)
        paused_turns = PausedTurns()
        erasure = Erasure(database, echoes, paused_turns.erase)
        facts = Facts(database, worker)
        recall = Recall(index, embedder, indexer.recent)
        classifier = Classifier(embedder, settings.cache_dir)
        learner = Learner(settings, facts, embedder, classifier, topics, platforms)
        languages = Languages(database, platforms, settings.language)
        admission = Admission(settings, platforms, RateLimiter(settings.rate_limit, redis), serving)
        audiences, queues = Audiences(database, platforms), ConversationQueues(settings.max_pending)
        parent_model = learning_model if settings.thread_parent == "model" else None
        keeper = Keeper(database, settings, erasure, Media(budget, vision_model, speech_model))
        conversation = Conversation(
            settings=settings,
            database=database,
            platforms=platforms,
            admission=admission,
            answering=Answering(database, platforms, languages),
            audiences=audiences,
            budget=budget,
            paused_turns=paused_turns,
            queues=queues,
            recall=recall,
            keeper=keeper,
            worker=worker,
            uses=UseCounter(database),
            model=model,
            learning_model=learning_model,
            parent_picker=ParentPicker(embedder, parent_model, budget),
            reply_cache=ReplyCache(settings, redis),
        )
        services = Services(
            settings=settings,
            platforms=platforms,
            database=database,
            facts=facts,
            notes=Notes(database, worker),
            keeper=keeper,
            edits=Edits(database, erasure, echoes, worker),
            erasure=erasure,
            expiry=Expiry(
                database,
                erasure,
                echoes,
                message_days=settings.keep_messages_days,
                fact_days=settings.keep_facts_days,
            ),
            quote_marker=QuoteMarker(database, echoes, worker),
            recall=recall,
            indexer=indexer,
            worker=worker,
            admission=admission,
            serving=serving,
            announcements=Announcements(redis),
            audiences=audiences,
            budget=budget,
            paused_turns=paused_turns,
            languages=languages,
            queues=queues,
            learner=learner,
            background_learning=BackgroundLearning(
                database,
                settings,
                learner,
                learning_model if settings.learns_by_model else None,
                budget,
                recall,
            ),
            summariser=Summariser(database, settings, learning_model, budget, classifier),
            topics=topics,
            classifier=classifier,
            conversation=conversation,
        )
        install(services)
        await _finish_rebuilding(indexer, worker)
        await worker.work_off(jobs.ERASE)  # Before anyone is answered from what a crash left of one.
        await worker.schedule_standing_jobs()
        await services.quote_marker.queue(access_lists.ids_of("person", settings.block))
        yield services


async def prepare_storage(settings: Settings, *, reindex: bool = False) -> None:
    """Migrate the database and bring the index up to date, as a start would."""
    async with open_services(settings, reindex=reindex):
        pass


async def _models(settings: Settings, stack: AsyncExitStack) -> list[chat.ChatModel | None]:
    """Return the models for replies, learning, pictures and speech, which share one client and its slots."""
    names = (settings.model, settings.background_model, settings.vision_model, settings.speech_model)
    if not any(names):
        return [None for _ in names]
    client = await stack.enter_async_context(chat.connect(settings))
    slots = Slots(settings.model_concurrency, settings.background_concurrency)
    return [chat.ChatModel(client, name, settings, slots) if name else None for name in names]


async def open_redis(settings: Settings, stack: AsyncExitStack) -> Any:
    """Return a Redis client that closes with `stack`, or None if REDIS_URL is unset."""
    if not settings.redis_url:
        return None
    from redis.asyncio import Redis  # Imported only if used.

    try:
        client = Redis.from_url(settings.redis_url.get_secret_value())
    except ValueError:
        raise SetupError("REDIS_URL is not valid: write redis://host:6379/0.") from None
    stack.push_async_callback(client.aclose)
    return client


async def open_embedder(settings: Settings, stack: AsyncExitStack) -> Embedder:
    if settings.embedding_url:
        return await stack.enter_async_context(RemoteEmbedder.connect(settings))
    return LocalEmbedder(settings.embedding_model or DEFAULT_MODEL, settings.cache_dir)


async def _finish_rebuilding(indexer: Indexer, worker: Worker) -> None:
    """Index what a rebuild has left, with a progress bar."""
    if left := await indexer.left_to_rebuild():
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
            # The bar itself is drawn only on a terminal.
            progress.print(f"Rebuilding the index: {counted(left, 'memory', 'memories')} to go.")
            task = progress.add_task("Indexing", total=left)
            finished = await worker.work_off(jobs.INDEX, lambda done: progress.advance(task, done))
        if await indexer.left_to_rebuild() and not finished:
            raise SetupError(
                "The index could not be rebuilt: check the embedder and the index, "
                "then start again to resume."
            )
        if failed := await indexer.end_rebuild():
            progress.print(f"{failed:,} of {left:,} could not be indexed: see `confidant jobs`.")


@contextmanager
def explaining_qdrant_errors() -> Iterator[None]:
    """Turn an unreachable Qdrant into a SetupError that says what to check."""
    try:
        yield
    except IndexUnavailableError as error:
        raise SetupError(
            f"Qdrant did not answer ({type(error.__cause__).__name__}): "
            "check QDRANT_URL, QDRANT_API_KEY and that the server runs."
        ) from None


def build_index(settings: Settings) -> Index:
    """Return the embedded index or the server's, not yet opened."""
    key = keys.configured(settings)
    return KeyedIndex(partial(_plain_index, settings), key) if key else _plain_index(settings, as_stored)


def _plain_index(settings: Settings, reveal: Reveal) -> Index:
    if not settings.qdrant_url:
        return EdgeIndex(settings.data_dir / storage.INDEX_FOLDER, reveal)
    # Imported only if used: it takes a second and 40 MB.
    from qdrant_client import AsyncQdrantClient

    from memory.index.server import ServerIndex

    key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
    # For an address with no port. The client's own default is 6333, even for https.
    port = 443 if settings.qdrant_url.lower().startswith("https:") else 6333
    client = AsyncQdrantClient(
        settings.qdrant_url,
        port=port,
        api_key=key,
        timeout=settings.qdrant_timeout,
        check_compatibility=False,
    )
    return ServerIndex(
        client,
        settings.qdrant_collection,
        shards=settings.qdrant_shards,
        replicas=settings.qdrant_replicas,
        reveal=reveal,
    )
