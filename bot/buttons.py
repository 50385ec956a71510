"""Buttons, which work only for the person that they were offered to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bot.events import Button
from bot.request import RefusalError, Request
from memory.store import offers

LIFETIME_SECONDS = 86400
STALE = "That button was already used or has expired, so nothing changed. Run the command again."


class Choice(NamedTuple):
    label: str
    action: str  # A key of `bot.commands.ACTIONS`.
    value: Any = None  # Ids and numbers, as JSON.
    final: bool = False  # Pressing it uses up all the buttons of its reply.
    danger: bool = False


async def offer(request: Request, choices: Sequence[Choice]) -> list[Button]:
    if not choices:
        return []
    async with request.database.write() as transaction:
        token = await offers.add(transaction, request.person.key, list(choices), LIFETIME_SECONDS)
    return [Button(choice.label, f"{token}:{number}", choice.danger) for number, choice in enumerate(choices)]


async def take(request: Request, button_id: str) -> Choice:
    token, _, number = button_id.partition(":")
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
