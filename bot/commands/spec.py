"""How a command or a button's handler is declared, once for every platform."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from pydantic import JsonValue

from bot.events import Reply
from bot.replies.buttons import Action
from bot.request import Request
from bot.services import Services
from bot.text import wording
from bot.text.translation import tr

P = TypeVar("P")
Handler = Callable[[Services, Request, P], Awaitable[Reply]]


@dataclass(frozen=True)
class Argument:
    name: str  # These two in English, marked for the translators.
    description: str
    required: bool = True
    choices: tuple[str, ...] = ()
    names: Literal["person", "role"] | None = None  # A platform may offer a picker, and pass on the id.
    suggests: bool = False  # A platform may offer `Core.suggest` while it is typed.


@dataclass(frozen=True)
class CommandSpec:
    """One command. A platform with typed options joins their values with spaces, as if they had been typed."""

    name: str  # One word, or a group and a word: "remember", "memory list".
    description: str  # At most 100 characters in every language, for Discord.
    run: Handler[str]
    arguments: tuple[Argument, ...] = ()
    rate_limited: bool = False
    stores: bool = False  # It keeps something, so a newcomer gets the first-contact notice with it.
    takes_file: bool = False
    admin: bool = False  # Only for admins, and only inside their server or workspace.

    @property
    def usage(self) -> str:
        shown = [
            ("<{}>" if argument.required else "[{}]").format("|".join(argument.choices) or tr(argument.name))
            for argument in self.arguments
        ]
        return " ".join([f"/{self.name}", *shown])

    @property
    def help(self) -> str:
        return wording.labelled(self.usage, tr(self.description))


class ButtonSpec(NamedTuple):
    action: str
    run: Handler[JsonValue]


def handles(action: Action[P], run: Handler[P]) -> ButtonSpec:
    """Declare what a kind of button does with its payload."""
    return ButtonSpec(
        action.name,
        lambda services, request, stored: run(services, request, action.payload.validate_python(stored)),
    )
