"""A private question from any channel, answered and stored exactly as in the DM."""

import secrets
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from bot.commands.spec import Argument, CommandSpec
from bot.conversation import pipeline
from bot.events import Draft, Message, Reply
from bot.replies import actions, buttons
from bot.replies.actions import ReceiptPage
from bot.request import Request
from bot.services import Services
from memory.records import Place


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
    why = actions.WHY.button("Why this answer?", ReceiptPage(stored.id, 1), keeps_message=True)
    return replace(held.reply, buttons=await buttons.offer(services.database, request, [why]))


COMMANDS = (
    CommandSpec(
        "ask",
        "Get a private answer that draws on your whole memory.",
        ask,
        (Argument("question", "What to ask."),),
        rate_limited=True,
        stores=True,
    ),
)
