"""One message's path: keep it, answer it, post the answer."""

from dataclasses import replace

from bot import admission, answering, consent, forget_that, intake
from bot.events import Message, Outlet
from bot.request import RefusalError, Request
from bot.services import Services
from memory.records import Mode, Role, Turn

ONLY_A_FILE = "(sent a file)"


async def handle(services: Services, message: Message, outlet: Outlet) -> None:
    line = services.lines.of(message.place)
    async with line.keeping:
        request = await Request.open(services, message)
        if request.standing.repeat or request.standing.mode is Mode.OFF:
            return
        turn = await intake.as_turn(request, message)
        if turn.role is not Role.ADDRESSED:
            if turn.text and await admission.is_allowed(request):
                await intake.keep(request, turn)
            return
        if forget_that.is_asked(turn.text):
            # Not stored, because it may repeat the very words that are to go.
            await intake.claim_only(request)
            confirmation = await forget_that.confirmation(request, turn, can_whisper=outlet.can_whisper)
            await intake.claim_posts(services, request.place, await outlet.post(confirmation))
            return
        turn = await _admit(request, turn)
    async with line.answering:
        async with outlet.typing():
            reply, stored = await answering.answer(request, message, turn, outlet.draft)
        reply = replace(reply, private=request.place.is_direct)
        message_ids = await outlet.post(
            await consent.with_notice(request, reply, can_whisper=outlet.can_whisper)
        )
        await intake.claim_posts(services, request.place, message_ids, stored)


async def _admit(request: Request, turn: Turn) -> Turn:
    refusal = await admission.refusal_to_answer(request)
    if refusal or not (turn.text or request.event.attachments):
        await intake.claim_only(request)
        raise RefusalError(refusal or "I'm here. Write me something, or see /memory help.")
    return await intake.keep(request, replace(turn, text=turn.text or ONLY_A_FILE))
