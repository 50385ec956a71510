"""The parts that the core works with. `adapters.cli.wiring` builds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from bot.events import Platform
from bot.learning.topics import Topics
from bot.llm.chat import ChatModel
from bot.policy.queues import Lines
from bot.policy.rate_limit import Shared
from bot.settings import Settings
from memory.erasure import Erasure
from memory.index.protocol import Embedder
from memory.recall.priority import Uses
from memory.recall.search import Recall
from memory.store.database import Database
from memory.worker import Worker


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    database: Database
    recall: Recall
    erasure: Erasure
    worker: Worker
    model: ChatModel | None
    learning_model: ChatModel | None
    embedder: Embedder
    topics: Topics
    uses: Uses
    shared: Shared
    platforms: dict[str, Platform] = field(default_factory=dict)
    lines: Lines = field(default_factory=Lines)
    recent_vectors: LRUCache[int, Sequence[float]] = field(default_factory=lambda: LRUCache(2000))
