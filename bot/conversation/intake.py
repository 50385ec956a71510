"""Decides what a message is to the bot, and keeps it accordingly."""

from collections.abc import Sequence

from bot.events import Message
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from memory.records import Mode, Place, Role, Turn
from memory.store import claims, jobs, memories, turns

TRIM_DELAY_SECONDS = 10


class RepeatError(Exception):
    """The event was delivered before. Raised inside a transaction, it undoes the second copy."""


async def as_turn(request: Request, message: Message) -> Turn:
    parent = None
    if message.reply_to:
        parent = await turns.by_message_id(request.database, request.place.channel_key, message.reply_to)
    if await _is_addressed(request, message, parent):
        role = Role.ADDRESSED
    else:
        role = Role.HEARD if request.standing.mode is Mode.LISTEN else Role.CONTEXT
    return Turn(
        **request.origin,
        text=clean(message.text),
        owner=request.person.key,
        speaker=request.speaker,
        source=message.id,
        link=message.link,
        role=role,
        **request.to_do(role),
        parent_id=parent.id if parent else None,
    )


async def _is_addressed(request: Request, message: Message, parent: Turn | None) -> bool:
    place = request.place
    if message.addressed or place.is_direct or (parent and parent.owner is None):
        return True
    return bool(place.thread or place.parent) and await turns.has_addressed(
        request.database, request.person.key, place
    )


async def keep(request: Request, turn: Turn) -> Turn:
    """Store a message and claim its id, in one transaction. A paused person's stays without an id."""
    if not request.remembering:
        if turn.role is Role.ADDRESSED:
            await claim_only(request)
        return turn
    async with request.database.write(concurrent=True) as transaction:
        turn = await turns.add(transaction, turn)
        if not await claims.claim(transaction, turn.channel, str(request.event.id), turn.id):
            raise RepeatError
        if turn.role is Role.CONTEXT:
            await jobs.enqueue(transaction, jobs.TRIM, [turn.channel], delay=TRIM_DELAY_SECONDS)
    return turn


async def claim_only(request: Request, *, briefly: bool = False) -> None:
    """Claim the id of an event whose text is not kept, so that it is still acted on only once."""
    if request.event.id is None:
        return
    async with request.database.write(concurrent=True) as transaction:
        if not await claims.claim(transaction, request.place.channel_key, request.event.id, briefly=briefly):
            raise RepeatError


async def claim_posts(
    services: Services, place: Place, message_ids: Sequence[str], stored: Turn | None = None
) -> None:
    """Tie the bot's posts to their stored reply. Without one they are tombstones, never read back."""
    if message_ids:
        async with services.database.write(concurrent=True) as transaction:
            kept = stored.id if stored and await memories.reaches(transaction, [stored.id]) else None
            for message_id in message_ids:
                await claims.claim(transaction, place.channel_key, message_id, kept)
