"""Spares a model call when the same person asks the same thing, in the same place and context."""

import hashlib
import json
from collections.abc import Sequence

from bot.conversation.context import RECENT_TURNS
from bot.conversation.prompt import Context
from bot.request import Request
from memory.audience import Audience
from memory.records import Fact, Turn
from memory.store import memories, receipts, turns

COPIES = 25  # How many earlier copies of the exchange can be seen past.


async def key(request: Request, used: Context) -> str:
    message = used.message
    limit = RECENT_TURNS + 2 * COPIES
    recent = await turns.recent(
        request.database, request.place, before=message.id, at=message.at, limit=limit
    )
    copies = {turn.id for turn in recent if (turn.owner, turn.text) == (message.owner, message.text)}
    others = [t.id for t in recent if t.id not in copies and (t.owner or t.parent_id not in copies)]
    context: Sequence[object] = (
        [message.owner, message.conversation, message.access, message.era, message.text],
        [
            request.persona,
            request.services.settings.model,
            request.standing.fresh_since,
            used.parent and used.parent.text,
        ],
        sorted(memory.id for memory in used.memories if isinstance(memory, Fact)),
        others[-RECENT_TURNS:],
    )
    return hashlib.sha256(json.dumps(context).encode()).hexdigest()


async def find(request: Request, audience: Audience, cache_key: str) -> Turn | None:
    """The cache holds only an id, so a reply that has been erased is a miss."""
    if not (reply_id := await request.services.shared.cached_reply(cache_key)):
        return None
    held = await memories.by_ids(request.database, [reply_id, *await receipts.of(request.database, reply_id)])
    reply = next((memory for memory in held if memory.id == reply_id), None)
    return reply if isinstance(reply, Turn) and all(map(audience.may_hear, held)) else None
