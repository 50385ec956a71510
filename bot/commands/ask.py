"""A private question from any channel, answered and stored exactly as in the DM."""

import secrets
from dataclasses import replace

from bot.commands.spec import Action, Argument, CommandSpec
from bot.conversation import forget_that, intake, store
from bot.events import Message, Reply
from bot.policy import admission
from bot.replies import buttons
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from memory.records import Place


async def ask(command: Request, question: str) -> Reply:
    place = Place.direct(command.person)
    message = Message(
        person=command.person,
        place=place,
        id=f"ask-{secrets.token_hex(8)}",  # The command's id is unique only where it was typed.
        at=command.event.at,
        text=question,
        addressed=True,
    )
    line = command.services.lines.of(place)
    async with line.keeping:
        request = await Request.open(command.services, message)
        turn = replace(await intake.as_turn(request, message), source=command.event.id)
        if forget_that.is_asked(turn.text):
            return await forget_that.confirmation(request, turn, can_whisper=True)
        if refusal := await admission.refusal_to_answer(command, line):
            raise RefusalError(refusal)
        request = replace(request, asked_in=command.place.space_key)
        turn = await intake.keep(request, turn)
    with command.services.lines.waiting_in(line):
        async with line.answering:
            reply, stored = await store.answer(request, message, turn)
    why = (
        [Choice("Why this answer?", "why", (stored.id, 1), keeps_message=True)]
        if stored and reply.memories
        else []
    )
    return replace(reply, buttons=await buttons.offer(request, why))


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
ACTIONS: dict[str, Action] = {}
