"""Private answers in any channel: /ask, which is stored in the DM, and /memory catchup, which is not stored."""

import secrets
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from bot.commands.spec import Argument, CommandSpec
from bot.conversation import periods, pipeline
from bot.errors import RefusalError
from bot.events import Draft, Message, Reply
from bot.llm import prompts
from bot.policy.budget import Payer
from bot.replies import actions, buttons
from bot.replies.actions import ReceiptPage
from bot.request import Request
from bot.services import Services
from bot.text import wording
from bot.text.translation import N_, tr
from memory.records import Place, Role, Turn


class _HeldAnswer:
    """An outlet that keeps the answer, for the command to return."""

    can_whisper = True
    reply: Reply

    def typing(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    def draft(self, current: Draft) -> None:
        """Show nothing, since a command gets only the whole answer."""

    async def post(self, reply: Reply) -> Sequence[str]:
        self.reply = reply
        return []


async def ask(services: Services, request: Request, question: str) -> Reply:
    message = Message(
        person=request.person,
        place=Place.direct(request.person),
        id=f"ask-{secrets.token_hex(8)}",  # The command's id is unique only where it was typed.
        at=request.event.at,
        text=question,
        addressed=True,
    )
    held = _HeldAnswer()
    stored = await pipeline.respond(services, message, held, asked_in=request)
    if not (stored and held.reply.memories):
        return held.reply
    why = actions.WHY.button(N_("Why this answer?"), ReceiptPage(stored.id, 1), keeps_message=True)
    return replace(held.reply, buttons=await buttons.offer(services.database, request, [why]))


async def catch_up(services: Services, request: Request, when: str) -> Reply:
    since = await periods.named_in(when, request) if when else None
    if when and not since:
        raise RefusalError(
            tr("I could not read that as a time in the past. Write 5d, 12h, since Monday or 2026-03-01.")
        )
    period = await periods.read(request, services.private_reader(request), since)
    if not period.lines:
        return Reply(wording.sentences(*period.notes(request.timezone)))
    if services.model and (refusal := await services.budget.refusal(Payer.of(request))):
        raise refusal
    message = Message(
        person=request.person, place=request.place, id="", text=prompts.CATCH_UP, addressed=True
    )
    turn = Turn(
        **request.origin,
        text=message.text,
        owner=request.person.key,
        speaker=request.speaker,
        role=Role.ADDRESSED,
    )
    privately = replace(request, asked_in=request)
    exchange = pipeline.Exchange(
        services, privately, message, turn, _HeldAnswer(), may_take_long=True, period=period
    )
    reply, _ = await exchange.compose()
    return reply


COMMANDS = (
    CommandSpec(
        "ask",
        N_("Get a private answer that draws on your whole memory."),
        ask,
        (Argument(N_("question"), N_("What to ask.")),),
        rate_limited=True,
        stores=True,
    ),
    CommandSpec(
        "memory catchup",
        N_("Sum up what was said here, by default since you last spoke."),
        catch_up,
        (Argument(N_("since"), N_("Such as 5d, or since Monday."), required=False),),
        rate_limited=True,
    ),
)
