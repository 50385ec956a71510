"""One message's path: keep it, answer it, post the answer."""

from contextlib import ExitStack
from dataclasses import replace

from bot.conversation import forget_that, intake, store
from bot.events import Message, Outlet
from bot.metrics import STAGE_SECONDS
from bot.policy import admission, consent
from bot.policy.queues import Line
from bot.request import RefusalError, Request
from bot.services import Services
from memory.records import Mode, Role, Turn

ONLY_A_FILE = "(sent a file)"


async def handle(services: Services, message: Message, outlet: Outlet) -> None:
    line = services.lines.of(message.place)
    with ExitStack() as place_in_line:
        async with line.keeping:
            with STAGE_SECONDS.labels("intake").time():
                request = await Request.open(services, message)
                if not (turn := await _to_answer(request, message, outlet)):
                    return
                await _admit(request, turn, line)
                place_in_line.enter_context(services.lines.waiting_in(line))
                turn = await intake.keep(request, replace(turn, text=turn.text or ONLY_A_FILE))
        async with line.answering:
            async with outlet.typing():
                reply, stored = await store.answer(request, message, turn, outlet.draft)
            reply = replace(reply, private=request.place.is_direct)
            reply = await consent.with_notice(request, reply, can_whisper=outlet.can_whisper)
            with STAGE_SECONDS.labels("post").time():
                await intake.claim_posts(services, request.place, await outlet.post(reply), stored)


async def _to_answer(request: Request, message: Message, outlet: Outlet) -> Turn | None:
    """Deals with every message that the model is not to answer."""
    if request.standing.repeat or request.standing.mode is Mode.OFF:
        return None
    turn = await intake.as_turn(request, message)
    if turn.role is not Role.ADDRESSED:
        if turn.text and await admission.is_allowed(request):
            await intake.keep(request, turn)
        return None
    if forget_that.is_asked(turn.text):
        # Not stored, because it may repeat the very words that are to go.
        await intake.claim_only(request)
        confirmation = await forget_that.confirmation(request, turn, can_whisper=outlet.can_whisper)
        await intake.claim_posts(request.services, request.place, await outlet.post(confirmation))
        return None
    return turn


async def _admit(request: Request, turn: Turn, line: Line) -> None:
    refusal = await admission.refusal(request) or await admission.refusal_to_answer(request, line)
    if refusal or not (turn.text or request.event.attachments):
        await intake.claim_only(request)
        raise RefusalError(refusal or "I'm here. Write me something, or see /memory help.")
