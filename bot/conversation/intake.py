"""Decides what a message is to the bot, and stores it accordingly."""

from dataclasses import replace

from bot.conversation import forget_that
from bot.errors import RefusalError
from bot.events import Message, Outlet, Reply
from bot.learning.learner import background_work
from bot.policy.budget import Payer
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from memory.kinds import turns
from memory.records import Access, Mode, Reach, Role, Turn
from memory.store import claims
from memory.store.database import Database

ONLY_A_FILE = N_("(sent a file)")
ONLY_A_QUOTATION = N_("(shared a message)")


async def admit(
    services: Services, request: Request, message: Message, outlet: Outlet
) -> Turn | Reply | None:
    """Return the turn to answer, or a confirmation to post. Any other is dealt with here, or raises RefusalError."""
    database = services.database
    if request.state.is_duplicate or request.state.mode is Mode.OFF:
        return None
    turn = await _as_turn(services, request, message)
    if turn.role is not Role.ADDRESSED:
        if turn.text and await services.admission.is_allowed(request):
            await keep(services, request, turn)
        return None
    if reply := await forget_that.confirmation(services, request, turn, can_whisper=outlet.can_whisper):
        services.held_turns.forget_conversation(request)
        # Not stored, because it may repeat the very words that are to go.
        await claim(database, request)
        return reply
    try:
        await _require_capacity(services, request)
        if not (turn.text or message.attachments or message.quotations):
            raise RefusalError(tr("I'm here. Write me something, or see /memory help."))
    except RefusalError:
        await claim(database, request)
        raise
    return replace(turn, text=turn.text or (tr(ONLY_A_FILE) if message.attachments else tr(ONLY_A_QUOTATION)))


async def keep(services: Services, request: Request, turn: Turn) -> Turn:
    """Store a message. A paused person's is only held, and returned as it is, with no id."""
    if request.remembering:
        return await turns.add_message(
            services.database, turn, str(request.event.id), background_work(services.settings, turn.role)
        )
    if turn.role is Role.ADDRESSED:
        await claim(services.database, request)
        services.held_turns.hold_message(request, turn)
    return turn


def can_be_joined(request: Request, message: Message, turn: Turn) -> bool:
    """Return whether this is a plain DM line, all of which the next line's prompt will hold."""
    points_at_more = message.attachments or message.reply_to
    return bool(request.place.is_direct and turn.id and not (request.asked_in or points_at_more))


async def claim(database: Database, request: Request, *, briefly: bool = False) -> None:
    """Claim the id of an event whose text is not kept, so that it is still acted on only once."""
    if request.event.id is not None:
        await claims.claim_event(database, request.place.channel_key, request.event.id, briefly=briefly)


async def _as_turn(services: Services, request: Request, message: Message) -> Turn:
    database, place = services.database, request.place
    parent = await turns.header(database, place, message.reply_to) if message.reply_to else None
    to_the_bot = message.addressed or place.is_direct or (parent and parent.owner is None)
    to_the_bot = to_the_bot or services.held_turns.has_addressed(request)
    if to_the_bot or await turns.has_addressed(database, request.person.key, place):
        role = Role.ADDRESSED
    else:
        role = Role.HEARD if request.state.mode.keeps_all else Role.CONTEXT
    return Turn(
        **request.origin,
        text=clean(message.text),
        owner=request.person.key,
        speaker=request.speaker,
        source=(request.asked_in or request).event.id,
        link=message.link,
        role=role,
        reach=Reach.SPACE
        if request.state.mode is Mode.SHARE and place.access is Access.OPEN
        else Reach.USUAL,
        parent_id=parent.id if parent else None,
    )


async def _require_capacity(services: Services, request: Request) -> None:
    if not request.asked_in:  # A command has been admitted already.
        await services.admission.admit(request)
    if services.model and (over_budget := await services.budget.refusal(Payer.of(request))):
        raise over_budget
    services.queues.require_room(request.place, request.person.key)
