"""Buttons, which work only for the person that they were offered to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pydantic import JsonValue, TypeAdapter

from bot.errors import RefusalError
from bot.events import KEEPS_MESSAGE, OPENS_FORM, Button
from bot.request import Request
from bot.text.translation import N_, tr
from memory.store import offers

P = TypeVar("P")

NOTHING: TypeAdapter[None] = TypeAdapter(None)
NUMBER = TypeAdapter(int)  # A page, or a memory's id.
LIFETIME_SECONDS = 86400
STALE = N_("That button was already used or has expired, so nothing changed. Run the command again.")


class Choice(NamedTuple):
    """A button as it is stored: as a JSON list, so the order of these fields is fixed."""

    label: str  # In English, with a `{number}` if it is one of a row. It is translated when it is offered.
    action: str
    payload: JsonValue
    final: bool  # Pressing it uses up all the buttons of its reply.
    danger: bool
    opens_form: bool
    keeps_message: bool
    in_panel: bool = False  # Set by `offer`. What it leads to has a way back.
    number: int | None = None

    def button(self, button_id: str) -> Button:
        label, english = tr(self.label, number=self.number), self.label.format(number=self.number)
        return Button(label, button_id, self.danger, english)


@dataclass(frozen=True)
class Action(Generic[P]):
    """A kind of button, and the type of the payload that it carries."""

    name: str
    payload: TypeAdapter[P]
    opens_form: bool = False

    def pressed(self, payload: P) -> Choice:
        """Return a choice with no label: for a form, or for a handler that answers as this button would."""
        return self.button("", payload, final=True)

    def button(
        self,
        label: str,
        payload: P,
        *,
        final: bool = False,
        danger: bool = False,
        keeps_message: bool = False,
        number: int | None = None,
    ) -> Choice:
        stored = self.payload.dump_python(payload, mode="json")
        return Choice(label, self.name, stored, final, danger, self.opens_form, keeps_message, number=number)


async def offer(request: Request, choices: Sequence[Choice], *, holds_text: bool = False) -> list[Button]:
    """Store the choices of one reply, and return their buttons."""
    if not choices:
        return []
    stored = [choice._replace(in_panel=request.in_panel) for choice in choices]
    token = await offers.add(
        request.database, request.person.key, stored, LIFETIME_SECONDS, holds_text=holds_text
    )
    buttons = []
    for number, choice in enumerate(choices):
        ending = OPENS_FORM if choice.opens_form else KEEPS_MESSAGE if choice.keeps_message else ""
        buttons.append(choice.button(f"{token}:{number}{ending}"))
    return buttons


async def offer_undo(request: Request, undo: Choice, old: offers.OldText) -> list[Button]:
    """Store a choice that holds an old text. Erasing any of the memories that it rests on withdraws it."""
    stored = [undo._replace(in_panel=request.in_panel)]
    token = await offers.add_undo(request.database, request.person.key, stored, LIFETIME_SECONDS, old)
    return [undo.button(f"{token}:0")] if token else []


async def form_id(request: Request, action: Action[P], payload: P) -> str:
    """Return the id of a form. Sending it is a press, of a button that nobody sees."""
    return (await offer(request, [action.pressed(payload)]))[0].id


async def take(request: Request, button_id: str) -> Choice:
    """Return the choice that was pressed, or raise RefusalError."""
    token, _, number = button_id.removesuffix(KEEPS_MESSAGE).removesuffix(OPENS_FORM).partition(":")
    owner, choices = await offers.find(request.database, token) or (None, [])
    choice = {str(n): Choice(*fields) for n, fields in enumerate(choices)}.get(number)
    if choice is None:
        raise RefusalError(tr(STALE))
    if owner != request.person.key:
        raise RefusalError(tr("That button belongs to someone else, so nothing changed."))
    if choice.final and not await offers.use_up(request.database, token):
        raise RefusalError(tr(STALE))
    return choice
