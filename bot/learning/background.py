"""Learns from a batch of one person's messages in one place, never on a reply's path."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo

from bot.learning import evidence, proposals
from bot.learning.learner import Learner
from bot.learning.proposals import Proposal
from bot.learning.speech import GAP, own_words
from bot.learning.statements import Statement, statements_in
from bot.llm import prompts
from bot.llm.chat import ChatModel
from bot.llm.completion import ChatMessage
from bot.llm.errors import ModelError, PromptRejectedError
from bot.llm.tokens import clip
from bot.policy.budget import Budget, Payer
from bot.settings import Settings
from memory import turns
from memory.errors import IndexUnavailableError, describe
from memory.index.documents import stems
from memory.recall.reader import Reader
from memory.recall.search import Recall
from memory.records import Fact, Turn
from memory.store import people
from memory.store.database import Database
from memory.turns import Batch

log = logging.getLogger(__name__)

MOST_MESSAGES = 20
MESSAGE_TOKENS = 400
KNOWN_FACTS = 12
NEWEST_FACTS = 20  # They may not be indexed yet.
KNOWN_FACT_TOKENS = 60
TRIES_ON_JUNK = 2


Found = dict[int, list[Statement]]  # By the id of the turn that told them.


class BackgroundLearning:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        learner: Learner,
        model: ChatModel | None,
        budget: Budget,
        recall: Recall,
    ) -> None:
        self._database = database
        self._settings = settings
        self._learner = learner
        self._model = model
        self._budget = budget
        self._recall = recall

    async def run(self, job_keys: list[str]) -> None:
        for key in job_keys:
            batches = await turns.waiting_to_learn(self._database, key, MOST_MESSAGES)
            for number, batch in enumerate(batches):
                try:
                    await self._learn_from(batch)
                except ModelError:
                    # The plain statements are kept now, and the job stays queued for the model.
                    for waiting in batches[number:]:
                        await self._keep(waiting, None)
                    raise

    async def _learn_from(self, batch: Batch) -> None:
        payer = Payer(batch.audience.person.key, batch.audience.place.space_key)
        paused = await people.has_paused(self._database, batch.audience.person.key)
        if self._settings.learns_in_background and not paused:
            found = None
            if self._model and not await self._budget.refusal(payer):
                try:
                    found = await self._ask(self._model, batch, payer)
                except PromptRejectedError:
                    # Halved until only the offending message is left, which is then learned from with no model.
                    if half := len(batch.ids) // 2:
                        for ids in (batch.ids[:half], batch.ids[half:]):
                            await self._learn_from(batch._replace(ids=ids))
                        return
                    with suppress(PromptRejectedError):  # It may be a known fact that offends.
                        found = await self._ask(self._model, batch, payer, alone=True)
            await self._keep(batch, found)
        await turns.mark_learned(self._database, batch.ids)

    async def _keep(self, batch: Batch, found: Found | None) -> None:
        for turn in await self._messages(batch):
            statements = statements_in(turn.text) if found is None else found.get(turn.id, [])
            await self._learner.keep(batch.audience.person, turn, statements)

    async def _messages(self, batch: Batch) -> list[Turn]:
        """Read a batch afresh, so that what was erased meanwhile reaches no prompt."""
        found = await Reader(self._database, batch.audience).by_ids(batch.ids)
        waiting = (
            replace(turn, text=turn.unlearned or turn.text) for turn in found if isinstance(turn, Turn)
        )
        return sorted(waiting, key=lambda turn: turn.id)

    async def _nearest(self, batch: Batch) -> dict[int, float]:
        """Return the ids of the facts nearest to a batch, with scores, unless the newest are all there are."""
        if await Reader(self._database, replace(batch.audience, private=True)).fact_count() <= NEWEST_FACTS:
            return {}
        texts = [turn.text for turn in await self._messages(batch)]
        try:
            return await self._recall.nearest_facts(batch.audience, texts, KNOWN_FACTS)
        except IndexUnavailableError as error:
            log.warning(
                "Learning beside the newest facts alone, because the index failed: %s", describe(error)
            )
            return {}

    async def _ask(
        self, model: ChatModel, batch: Batch, payer: Payer, *, alone: bool = False
    ) -> Found | None:
        """Return what the model found, or None if it gave only junk."""
        reader, nearest = Reader(self._database, batch.audience), await self._nearest(batch)
        for _ in range(TRIES_ON_JUNK):
            found = [*await reader.by_ids(nearest), *await reader.newest_facts(NEWEST_FACTS)]
            facts = list({f.id: f for f in found if isinstance(f, Fact) and not f.replaced_at}.values())
            if not (messages := await self._messages(batch)):
                return {}
            known = [] if alone else _likely_outdated(facts, messages, nearest)
            prompt = _prompt(messages, known, self._settings.timezone)
            answer = await self._budget.charge(payer, model.complete(prompt, proposals.FACTS_SCHEMA))
            if (proposed := proposals.parse(answer.text)) is not None:
                return await self._verified(proposed, messages, known)
        log.warning("The learning model gave no usable JSON, so only plain statements are kept.")
        return None

    async def _verified(
        self, proposed: list[Proposal], messages: list[Turn], known: list[Fact]
    ) -> Found | None:
        found: Found = {}
        for proposal in proposed:
            for message in messages:  # Several may hold the same quote, and each of them told the fact.
                if verified := await self._learner.verify(proposal, [message], known):
                    found.setdefault(message.id, []).append(verified[1])
        # Nothing but inventions is junk too. A fact that was merely sensitive is no invention.
        withheld = all(one.sensitive and evidence.source_of(one.quote, messages) for one in proposed)
        return found if found or withheld else None


def _likely_outdated(
    facts: Sequence[Fact], messages: Sequence[Turn], nearness: dict[int, float]
) -> list[Fact]:
    """Return the facts that these messages are most likely to outdate."""
    said = frozenset[int]().union(*(stems(turn.text) for turn in messages))
    return sorted(
        facts, key=lambda f: (len(stems(f.text) & said), nearness.get(f.id, 0), f.importance, f.id)
    )[-KNOWN_FACTS:]


def _prompt(batch: Sequence[Turn], known: Sequence[Fact], zone: tzinfo) -> list[ChatMessage]:
    data = {
        "known_facts": [clip(fact.text, KNOWN_FACT_TOKENS) for fact in known],
        "messages": [
            {
                "date": f"{t.at.astimezone(zone):%a %Y-%m-%d}",
                "text": clip(own_words(t.text).replace(GAP, "[…]"), MESSAGE_TOKENS),
            }
            for t in batch
        ],
    }
    return [
        {"role": "system", "content": prompts.LEARN},
        {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
    ]
