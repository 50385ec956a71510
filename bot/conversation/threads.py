"""Threaded memory: each message has a parent, so that interleaved topics stay apart."""

import json
import logging
import re
from array import array
from collections.abc import Sequence

import numpy as np

from bot.llm import prompts
from bot.llm.chat import ChatModel
from bot.llm.tokens import clip
from bot.policy import budget
from bot.request import Request
from memory.audience import Audience
from memory.errors import describe
from memory.recall.question import is_pleasantry, shortened, with_what_it_leans_on
from memory.records import Turn
from memory.store import memories

log = logging.getLogger(__name__)

WINDOW = 30
LEAST_COSINE = 0.15  # Below it, a message begins a new topic.


async def chain(request: Request, turn: Turn, recent: Sequence[Turn], audience: Audience) -> list[Turn]:
    """The message's ancestors, oldest first. One that the platform gave no parent is given one here."""
    parent_id = turn.parent_id
    if parent_id is None and (parent := await _parent(request, turn, recent)):
        # Through the bot's answer to it, or the chain would hold only one side of the conversation.
        parent_id = next((t.id for t in recent if t.parent_id == parent.id and not t.owner), parent.id)
        async with request.database.write() as transaction:
            await memories.mark(transaction, [turn.id], parent_id=parent_id)
    edited = {earlier.first_id: earlier.id for earlier in recent if earlier.first_id}
    ancestors: list[Turn] = []
    while parent_id and len(ancestors) < request.services.settings.thread_depth:
        found = await memories.by_ids(request.database, [edited.get(parent_id, parent_id)])
        if not (found and isinstance(found[0], Turn) and audience.may_hear(found[0])):
            break
        ancestors.append(found[0])
        parent_id = found[0].parent_id
    return ancestors[::-1]


async def _parent(request: Request, turn: Turn, recent: Sequence[Turn]) -> Turn | None:
    candidates = [earlier for earlier in recent if earlier.owner]
    if not candidates:
        return None
    model = request.services.learning_model
    try:
        if (
            model
            and request.services.settings.thread_parent == "model"
            and (chosen := await _ask(request, model, turn, candidates))
        ):
            return chosen
    except Exception as error:
        log.warning("The model chose no parent: %s", describe(error))
    if is_pleasantry(turn.text) or with_what_it_leans_on(turn.text, candidates) != turn.text:
        return candidates[-1]
    try:
        own, *others = [await _vector(request, one) for one in (turn, *candidates)]
    except Exception as error:
        log.warning("The latest message is the parent, because the embedder failed: %s", describe(error))
        return candidates[-1]
    cosines = (np.array(others) @ own)[::-1]  # Of equals, the latest.
    return candidates[-1 - int(cosines.argmax())] if cosines.max() >= LEAST_COSINE else None


async def _vector(request: Request, turn: Turn) -> Sequence[float]:
    cached = request.services.recent_vectors
    vector = cached.get(turn.id) or array(
        "f", await request.services.embedder.embed_query(shortened(turn.text))
    )
    if turn.id:
        cached[turn.id] = vector
    return vector


async def _ask(request: Request, model: ChatModel, turn: Turn, candidates: Sequence[Turn]) -> Turn | None:
    lines = [f"{n}. {json.dumps(clip(t.text, 60), ensure_ascii=False)}" for n, t in enumerate(candidates, 1)]
    question = "\n".join([*lines, f"New: {json.dumps(clip(turn.text, 200), ensure_ascii=False)}"])
    answer = await model.complete(
        [{"role": "system", "content": prompts.THREAD}, {"role": "user", "content": question}]
    )
    await budget.spend(request.services, request.payer, answer.tokens)
    number = re.search(r"\d{1,3}", answer.text)
    return candidates[int(number[0]) - 1] if number and 0 < int(number[0]) <= len(candidates) else None
