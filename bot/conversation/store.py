"""Stores a reply, with the receipt of all that its prompt held."""

from bot.conversation.answer import Answer
from bot.learning.learner import background_work
from bot.llm.completion import BOT_NAME
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from memory.audience import Audience
from memory.kinds import turns
from memory.records import Turn


async def save_reply(services: Services, request: Request, audience: Audience, answer: Answer) -> Turn | None:
    """Return the stored reply, or None for a paused person, whose reply is only held. May raise OutdatedError."""
    used = answer.used
    reply = Turn(
        **request.origin,
        text=clean(answer.text),
        owner=None,
        speaker=BOT_NAME,
        role=answer.role,
        parent_id=used.message.id,
        answers=request.person.key,
        without_history=not request.event.reads_history or None,
        unsteered=answer.unsteered,
    )
    stored = await turns.add_reply(
        services.database,
        reply,
        background_work(services.settings, answer.role),
        audience=audience,
        held=used.stored,
        recalled={memory.id for memory in used.memories},
        unstored=[used.parent] if used.parent and not used.parent.id else [],
    )
    if not request.remembering:
        services.held_turns.hold_reply(request, reply, used.held, used.stored)
    if stored:
        services.uses.count(used.recalled)
        if answer.cache_key:
            await services.reply_cache.put(answer.cache_key, stored.id)
    return stored
