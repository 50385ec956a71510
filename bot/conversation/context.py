"""Gathers what an answer may draw on. Everything gathered here passes the audience rule."""

import asyncio
import logging

from bot.conversation import mood, threads
from bot.conversation.prompt import Context
from bot.events import Message
from bot.request import Request
from bot.text.redaction import clean
from memory.audience import Audience
from memory.errors import describe
from memory.records import Access, Memory, Role, Turn
from memory.store import claims, people, turns

log = logging.getLogger(__name__)

RECENT_TURNS = 10
RECALL_SECONDS = 5


async def gather(request: Request, message: Message, turn: Turn, audience: Audience) -> Context:
    recent, profile, parent, own = await asyncio.gather(
        _recent(request, turn, audience),
        request.services.recall.profile(audience, turn.at),
        _parent(request, message),
        turns.own_latest(request.database, audience, turn.id, mood.WINDOW),
    )
    parent = parent if parent and audience.may_hear(parent) else None
    recalled, surroundings = await _recalled(request, turn, audience, [*recent, *filter(None, [parent])])
    return Context(
        message=turn,
        profile=profile,
        recalled=recalled,
        surroundings=surroundings,
        recent=recent,
        parent=parent,
        mood=mood.hint(turn, own),
    )


async def _recalled(
    request: Request, turn: Turn, audience: Audience, earlier: list[Turn]
) -> tuple[list[Memory], list[Memory]]:
    try:
        async with asyncio.timeout(RECALL_SECONDS):
            return await request.services.recall.for_reply(audience, turn, earlier)
    except Exception as error:
        log.warning("Answering without recall, because the index failed: %s", describe(error))
        return [], []


async def _recent(request: Request, turn: Turn, audience: Audience) -> list[Turn]:
    database, place = request.database, request.place
    threaded = request.services.settings.memory_mode == "threaded"
    limit = threads.WINDOW if threaded else RECENT_TURNS
    recent = await turns.recent(database, place, before=turn.id, at=turn.at, limit=limit)
    if place.thread and len(recent) < RECENT_TURNS:
        # A thread begins with the message that it hangs from, and the bot's answer to that.
        root = await turns.by_message_id(database, place.channel_key, place.thread)
        if root and root.conversation != place.conversation_key:
            recent = [root, *await turns.answers_to(database, root), *recent]
    recent = [earlier for earlier in recent if audience.may_hear(earlier) and request.is_current(earlier)]
    return await threads.chain(request, turn, recent, audience) if threaded else recent[-RECENT_TURNS:]


async def _parent(request: Request, message: Message) -> Turn | None:
    """The message replied to or, failing that, a thread's first message if the bot never saw it."""
    database, place = request.database, request.place
    if not (parent_id := message.reply_to or place.thread):
        return None
    if stored := await turns.by_message_id(database, place.channel_key, parent_id):
        return stored if message.reply_to else None
    if await claims.exists(database, place.channel_key, parent_id):
        return None  # A tombstone.
    return await _from_platform(request, parent_id)


async def _from_platform(request: Request, message_id: str) -> Turn | None:
    """A message that was never stored, for this one prompt."""
    platform = request.services.platforms.get(request.place.platform)
    if platform is None or request.place.access is Access.UNKNOWN:
        return None
    quoted = await platform.fetch(request.place, message_id)
    if quoted is None or quoted.person is None:
        return None
    turned = request.standing.turned_external_at
    if request.place.access is Access.EXTERNAL and turned and quoted.at < turned:
        return None
    by_default = not request.services.settings.opt_in
    if not await people.may_be_quoted(request.database, quoted.person.key, quoted.at, by_default=by_default):
        return None
    return Turn(
        **{**request.origin, "at": quoted.at},
        text=clean(quoted.text),
        owner=quoted.person.key,
        speaker=clean(quoted.person.name) or quoted.person.id,
        role=Role.CONTEXT,
    )
