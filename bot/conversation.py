"""One message's path: keep it, answer it, post the answer."""

from dataclasses import replace

from bot import answering, consent, forget_that, intake
from bot.events import Message, Outlet
from bot.request import RefusalError, Request
from bot.services import Services
from memory.records import Mode, Role, Turn
from memory.store import claims, memories


async def handle(services: Services, message: Message, outlet: Outlet) -> None:
    line = services.lines.of(message.place)
    async with line.keeping:
        request = await Request.open(services, message)
        if request.standing.repeat or request.standing.mode is Mode.OFF:
            return
        turn = await intake.as_turn(request, message)
        if turn.role is not Role.ADDRESSED:
            if turn.text:
                await intake.keep(request, turn)
            return
        if forget_that.is_asked(turn.text):
            # Not stored, because it may repeat the very words that are to go.
            await intake.claim_only(request)
            await outlet.post(await forget_that.confirmation(request, turn, can_whisper=outlet.can_whisper))
            return
        turn = await _admit(request, turn)
    async with line.answering:
        await _answer(request, message, turn, outlet)


async def _admit(request: Request, turn: Turn) -> Turn:
    refusal = await request.services.rate_limit.refusal(request.person)
    if refusal or not turn.text:
        await intake.claim_only(request)
        raise RefusalError(refusal or "I'm here. Write me something, or see /memory help.")
    return await intake.keep(request, turn)


async def _answer(request: Request, message: Message, turn: Turn, outlet: Outlet) -> None:
    async with outlet.typing():
        reply, stored = await answering.answer(request, message, turn)
    reply = replace(reply, private=request.place.is_direct)
    message_ids = await outlet.post(await consent.with_notice(request, reply, can_whisper=outlet.can_whisper))
    async with request.database.write() as transaction:
        kept = stored.id if stored and await memories.by_ids(transaction, [stored.id]) else None
        for message_id in message_ids:
            await claims.claim(transaction, turn.channel, message_id, kept)
