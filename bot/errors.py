"""What a person is told when a request fails."""

import logging

from memory.errors import IndexUnavailableError, describe
from memory.store.claims import DuplicateEventError
from memory.store.faults import storage_fault

log = logging.getLogger(__name__)


class RefusalError(Exception):
    """A request that cannot be met. The message is for the person, and says what to do."""


class LimitError(RefusalError):
    """A refusal that a channel hears once in `seconds`, for each person and `limit`."""

    def __init__(self, text: str, *, limit: str, seconds: float) -> None:
        super().__init__(text)
        self.limit = limit
        self.seconds = seconds


def explanation(error: Exception) -> str | None:
    """Return what to tell the person, or None for a repeated delivery, which gets no answer."""
    if isinstance(error, DuplicateEventError):
        return None
    if isinstance(error, RefusalError):
        return str(error)
    if isinstance(error, IndexUnavailableError):
        log.error("A request failed, because the index is not answering: %s", describe(error))
        return "Sorry, I cannot search right now, because my index is not answering. Nothing is lost. Try again soon."
    if fault := storage_fault(error):
        log.error("A request failed, because %s: %s", fault, describe(error))
        return (
            f"Sorry, I could not finish that, because {fault}. Try again soon, and tell an admin if it lasts."
        )
    log.error("A request failed: %s", describe(error))
    return "Sorry, something went wrong on my side. Please try again; the admin's log has the cause."
