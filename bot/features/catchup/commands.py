"""/memory catchup, whose answer is private and is not stored."""

from bot.conversation import periods, pipeline
from bot.conversation.exchange import Exchange
from bot.errors import RefusalError
from bot.events import Reply
from bot.features.catchup.parts import Parts
from bot.llm import prompts
from bot.policy.budget import Payer
from bot.request import Request
from bot.text import wording
from bot.text.translation import tr
from memory.records import Role


async def catch_up(parts: Parts, request: Request, when: str) -> Reply:
    since = await periods.named_in(when, request) if when else None
    if when and not since:
        raise RefusalError(
            tr("I could not read that as a time in the past. Write 5d, 12h, since Monday or 2026-03-01.")
        )
    period = await periods.read(request, request.reader, since)
    if not period.lines:
        return Reply(wording.sentences(*period.notes(request.timezone)))
    if parts.conversation.model and (refusal := await parts.budget.refusal(Payer.of(request))):
        raise refusal
    turn = request.turn(prompts.CATCH_UP, Role.ADDRESSED)
    outgoing = await pipeline.compose(parts.conversation, Exchange(request, request, turn, period=period))
    return outgoing.reply
