"""Spares a model call when the same person asks the same thing, in the same place and context."""

import hashlib
import json
from collections.abc import Sequence

from bot.conversation.context import Context
from bot.conversation.prompt import persona_for
from bot.policy.reply_cache import ReplyCache
from bot.request import Request
from bot.settings import Settings
from memory.recall.reader import Reader
from memory.records import RECENT_TURNS, Fact, Note, Turn

COPIES = 25  # How many earlier copies of the exchange can be seen past.


async def key(settings: Settings, request: Request, reader: Reader, used: Context) -> str | None:
    """Return the cache key of this question in this context, or None if its reply is not to be cached."""
    if (
        not settings.reply_cache_seconds
        or not request.remembering
        or request.event.attachments
        or used.quotations
        or used.nearby
        or used.period
    ):
        return None
    message = used.message
    recent = await reader.recent_turns(before=message.id, at=message.at, limit=RECENT_TURNS + 2 * COPIES)
    copies = {turn.id for turn in recent if (turn.owner, turn.text) == (message.owner, message.text)}
    others = [t.id for t in recent if t.id not in copies and (t.owner or t.parent_id not in copies)]
    context: Sequence[object] = (
        [message.owner, message.conversation, message.access, message.era, message.text],
        [persona_for(settings, request), settings.model, request.state.fresh_since, request.language],
        used.parent and used.parent.text,
        sorted(memory.id for memory in used.memories if isinstance(memory, Fact | Note)),
        others[-RECENT_TURNS:],
    )
    return hashlib.sha256(json.dumps(context).encode()).hexdigest()


async def find(cache: ReplyCache, reader: Reader, cache_key: str) -> Turn | None:
    reply_id = await cache.get(cache_key)
    return await reader.repeatable_reply(reply_id) if reply_id else None
