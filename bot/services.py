"""The parts that the core works with. `adapters.cli.wiring` builds them."""

from dataclasses import dataclass, field

from bot.events import Platform
from bot.lines import Lines
from bot.model import ChatModel
from bot.rate_limit import RateLimit
from bot.settings import Settings
from memory.erasure import Erasure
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
    rate_limit: RateLimit
    platforms: dict[str, Platform] = field(default_factory=dict)
    lines: Lines = field(default_factory=Lines)
