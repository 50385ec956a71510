"""How one of the doctor's checks is declared, and how it skips or warns."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr

from bot.settings import Settings


class NotCheckedError(Exception):
    """Skips a check: there is nothing to check, or no safe way to."""

    def __init__(self, reason: str = "Not set up.") -> None:
        super().__init__(reason)


class LimitationError(Exception):
    """Makes a check warn: the bot will run, but less well."""


@dataclass(frozen=True)
class Check:
    name: str
    # Says what it found, or raises SetupError or ConnectionError with the fix.
    examine: Callable[[Settings], Coroutine[Any, Any, str]]
    # How the names of its settings begin. A default in place of a bad one could send a key to the wrong host.
    reads: tuple[str, ...] = ()
    after: str | None = None  # A check that must have passed.
    seconds: float = 30
    model_calls: int = 0  # Each adds CONFIDANT_MODEL_TIMEOUT to the seconds, since a model on a CPU is slow.


def token_to_check(token: SecretStr | None) -> str:
    """Return the token, or skip the check if there is none."""
    if not token:
        raise NotCheckedError
    return token.get_secret_value().strip()
