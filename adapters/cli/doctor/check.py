"""Runs one check, with a timeout."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from bot.settings import Settings
from memory.errors import SetupError, describe
from memory.store.disk import DiskFullError


class Outcome(StrEnum):
    OK = "ok"
    SKIPPED = "skip"
    WARNING = "warn"
    FAILED = "FAIL"


class NotCheckedError(Exception):
    """Skips a check: there is nothing to check, or no safe way to."""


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

    def run(self, settings: Settings) -> tuple[Outcome, str]:
        """Run the check in a daemon thread, since a blocking call cannot be cancelled."""
        result: Future[tuple[Outcome, str]] = Future()
        threading.Thread(target=lambda: result.set_result(self._outcome(settings)), daemon=True).start()
        seconds = self.seconds + self.model_calls * settings.model_timeout
        try:
            return result.result(seconds)
        except TimeoutError:
            return Outcome.FAILED, f"No result in {seconds:g} s: check the network and the disk."

    def _outcome(self, settings: Settings) -> tuple[Outcome, str]:
        try:
            return Outcome.OK, asyncio.run(self.examine(settings))
        except NotCheckedError as reason:
            return Outcome.SKIPPED, str(reason)
        except LimitationError as limitation:
            return Outcome.WARNING, str(limitation)
        except (SetupError, ConnectionError, DiskFullError) as error:
            return Outcome.FAILED, str(error)
        except Exception as error:
            return Outcome.FAILED, f"The check broke ({describe(error)}): check its settings, or report this."
