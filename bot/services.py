"""The parts that the core works with. `adapters.cli.wiring` builds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cachetools import TTLCache

from bot.events import Platform, Reply
from bot.learning.background import BackgroundLearning
from bot.learning.classifier import Classifier
from bot.learning.learner import Learner
from bot.learning.summaries import Summariser
from bot.learning.threads import ParentPicker
from bot.learning.topics import Topics
from bot.llm.chat import ChatModel
from bot.llm.examples import ExampleFile
from bot.policy import languages
from bot.policy.admission import Admission
from bot.policy.announcements import Announcements
from bot.policy.answering import Answering
from bot.policy.audiences import Audiences, private_audience
from bot.policy.budget import Budget
from bot.policy.held_turns import HeldTurns
from bot.policy.queues import ConversationQueues
from bot.policy.reply_cache import ReplyCache
from bot.policy.serving import Serving
from bot.policy.transfers import Transfers
from bot.reminders.delivery import ReminderDelivery
from bot.replies import previews
from bot.replies.actions import PreviewPage
from bot.request import Request
from bot.settings import Settings
from memory.index.indexer import Indexer
from memory.jobs.worker import Worker
from memory.kinds.facts import Facts
from memory.kinds.notes import Notes
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.expiry import Expiry
from memory.lifecycle.tracing import Tracer
from memory.recall.reader import Reader
from memory.recall.search import Recall
from memory.recall.uses import UseCounter
from memory.records import Memory, Place
from memory.store.database import Database


@dataclass(frozen=True, kw_only=True)
class Services:
    """Only a command's handler or a step of the pipeline takes this whole."""

    settings: Settings
    platforms: dict[str, Platform]
    connected: set[str] = field(default_factory=set)  # The platforms that are delivering events.

    database: Database
    facts: Facts
    notes: Notes
    erasure: Erasure
    expiry: Expiry
    tracer: Tracer
    recall: Recall
    uses: UseCounter
    indexer: Indexer
    worker: Worker

    admission: Admission
    serving: Serving
    announcements: Announcements
    answering: Answering
    audiences: Audiences
    budget: Budget
    held_turns: HeldTurns
    queues: ConversationQueues
    transfers: Transfers
    reply_cache: ReplyCache

    model: ChatModel | None
    learning_model: ChatModel | None
    learner: Learner
    background_learning: BackgroundLearning
    summariser: Summariser
    reminders: ReminderDelivery
    parent_picker: ParentPicker
    topics: Topics
    classifier: Classifier
    intents: ExampleFile
    # Turns that a provider's filter may object to, which stay out of prompts for an hour.
    rejected_turns: TTLCache[int, None] = field(default_factory=lambda: TTLCache(10_000, 3600))

    def private_reader(self, request: Request) -> Reader:
        """Return the reader for an answer that only the person will see."""
        return Reader(self.database, private_audience(request))

    async def wide_reader(self, request: Request) -> Reader:
        """Return the private reader that also hears what the person's spaces share."""
        return Reader(self.database, await self.audiences.private(request))

    async def language_of_space(self, place: Place) -> str:
        platform = self.platforms[place.platform]
        return await languages.of_space(self.database, platform, place, default=self.settings.language)

    async def preview_forgetting(self, request: Request, matches: Sequence[Memory]) -> Reply:
        state = PreviewPage([memory.id for memory in matches], "")
        return await previews.of_matches(self.database, request, self.private_reader(request), state)
