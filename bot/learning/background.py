"""Learns from a batch of one person's messages in one place, never on a reply's path."""

import json
import logging
from collections.abc import Sequence
from itertools import groupby

from bot.learning import evidence, keeping, proposals
from bot.learning.proposals import Proposal
from bot.learning.speech import GAP, own_words
from bot.learning.statements import Statement, statements_in
from bot.llm import prompts
from bot.llm.chat import ChatMessage, ChatModel, ModelError
from bot.llm.tokens import clip
from bot.policy import budget
from bot.policy.budget import Payer
from bot.services import Services
from memory.audience import Audience
from memory.index.documents import stems
from memory.records import Fact, Person, Place, Turn
from memory.store import facts, memories, people, turns
from memory.store.database import in_batches

log = logging.getLogger(__name__)

MOST_MESSAGES = 20
MESSAGE_TOKENS = 400
KNOWN_FACTS = 12
KNOWN_FACT_TOKENS = 60
TRIES_ON_JUNK = 2


async def learn(services: Services, keys: list[str]) -> None:
    for key in keys:
        owner, channel = key.split()
        waiting = await turns.to_learn_from(services.database, owner, channel)
        try:
            for _, same_audience in groupby(waiting, key=lambda turn: (turn.era, turn.access)):
                for batch in in_batches(same_audience, MOST_MESSAGES):
                    await _learn_from(services, owner, batch)
        except ModelError:
            # The plain statements are kept now, and the job stays queued for the model.
            await _keep(services, await turns.to_learn_from(services.database, owner, channel), None)
            raise


async def _learn_from(services: Services, owner: str, batch: list[Turn]) -> None:
    if services.settings.learns_in_background and not await people.has_paused(services.database, owner):
        found = None
        if services.learning_model and not await budget.refusal(services, Payer.of(batch[0])):
            found = await _by_model(services, services.learning_model, batch)
        await _keep(services, batch, found)
    async with services.database.write() as transaction:
        await memories.mark(transaction, [turn.id for turn in batch], to_learn=None)


async def _keep(services: Services, batch: list[Turn], found: dict[int, list[Statement]] | None) -> None:
    for turn in batch:
        await keeping.learn(
            services, turn, statements_in(turn.text) if found is None else found.get(turn.id, [])
        )


async def _by_model(
    services: Services, model: ChatModel, batch: list[Turn]
) -> dict[int, list[Statement]] | None:
    """Statements by their message's id, or None if the model gave only junk."""
    for _ in range(TRIES_ON_JUNK):
        known = await _known_facts(services, batch)
        # Read again, so that what was erased meanwhile reaches no prompt.
        batch = [
            turn
            for turn in await memories.by_ids(services.database, [t.id for t in batch])
            if isinstance(turn, Turn)
        ]
        if not batch:
            return {}
        answer = await model.complete(_prompt(services, batch, known), proposals.FACTS_SCHEMA)
        await budget.spend(services, Payer.of(batch[0]), answer.tokens)
        if (proposed := proposals.parse(answer.text)) is not None:
            return await _believed(services, proposed, batch, known)
    log.warning("The learning model gave no usable JSON, so only plain statements are kept.")
    return None


async def _believed(
    services: Services, proposed: list[Proposal], batch: list[Turn], known: list[Fact]
) -> dict[int, list[Statement]] | None:
    found: dict[int, list[Statement]] = {}
    for proposal in proposed:
        if believed := await proposals.believed(services, proposal, batch, known):
            found.setdefault(believed[0].id, []).append(believed[1])
    # Nothing but inventions is junk too. A fact that was merely sensitive is no invention.
    withheld = all(proposal.sensitive and evidence.source_of(proposal.quote, batch) for proposal in proposed)
    return found if found or withheld else None


async def _known_facts(services: Services, batch: Sequence[Turn]) -> list[Fact]:
    """The facts usable in that place which these messages are most likely to outdate."""
    first = batch[0]
    audience = Audience(Person.from_key(str(first.owner)), Place.of(first), first.era)
    usable = filter(audience.may_hear, await facts.current(services.database, str(first.owner)))
    said = frozenset[int]().union(*(stems(turn.text) for turn in batch))
    return sorted(usable, key=lambda f: (len(stems(f.text) & said), f.importance, f.id))[-KNOWN_FACTS:]


def _prompt(services: Services, batch: Sequence[Turn], known: Sequence[Fact]) -> list[ChatMessage]:
    zone = services.settings.timezone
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
