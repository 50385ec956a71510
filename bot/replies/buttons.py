"""Buttons, which work only for the person that they were offered to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bot.events import KEEPS_MESSAGE, OPENS_FORM, Button
from bot.request import RefusalError, Request
from memory.store import offers

LIFETIME_SECONDS = 86400
STALE = "That button was already used or has expired, so nothing changed. Run the command again."


class Choice(NamedTuple):
    label: str
    action: str  # A key of `bot.commands.table.ACTIONS`.
    value: Any = None  # Ids and numbers, as JSON.
    final: bool = False  # Pressing it uses up all the buttons of its reply.
    danger: bool = False
    opens_form: bool = False
    keeps_message: bool = False
    in_panel: bool = False  # Set by `offer`. What it leads to has a way back.


async def offer(request: Request, choices: Sequence[Choice], *, holds_text: bool = False) -> list[Button]:
    if not choices:
        return []
    choices = [choice._replace(in_panel=request.in_panel) for choice in choices]
    async with request.database.write() as transaction:
        owner = request.person.key
        if holds_text:
            await offers.withdraw_text(transaction, owner)
        token = await offers.add(transaction, owner, list(choices), LIFETIME_SECONDS, holds_text=holds_text)
    return [
        Button(
            choice.label,
            f"{token}:{number}{OPENS_FORM * choice.opens_form}{KEEPS_MESSAGE * choice.keeps_message}",
            choice.danger,
        )
        for number, choice in enumerate(choices)
    ]


async def form_id(request: Request, action: str, value: Any = None) -> str:
    """Sending a form is a press, of a button that nobody sees."""
    return (await offer(request, [Choice("", action, value, final=True)]))[0].id


async def take(request: Request, button_id: str) -> Choice:
    token, _, number = button_id.removesuffix(KEEPS_MESSAGE).removesuffix(OPENS_FORM).partition(":")
    owner, choices = await offers.find(request.database, token) or (None, [])
    choice = {str(n): Choice(*fields) for n, fields in enumerate(choices)}.get(number)
    if choice is None:
        raise RefusalError(STALE)
    if owner != request.person.key:
        raise RefusalError("That button belongs to someone else, so nothing changed.")
    if choice.final:
        async with request.database.write() as transaction:
            if not await offers.use_up(transaction, token):
                raise RefusalError(STALE)
    return choice
