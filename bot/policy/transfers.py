"""Lets each person run one export and one import at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import RefusalError
from bot.text.translation import N_, tr
from memory.records import PersonKey

_STILL_WORKING = {
    "export": N_("I am still working on your last export. Try again when it is done."),
    "import": N_("I am still working on your last import. Try again when it is done."),
}


class Transfers:
    """The exports and imports that are running in this process."""

    def __init__(self) -> None:
        self._running: set[tuple[PersonKey, str]] = set()

    @contextmanager
    def one_at_a_time(self, person: PersonKey, what: str) -> Iterator[None]:
        """Hold the person's place for an "export" or an "import", or raise RefusalError."""
        if (person, what) in self._running:
            raise RefusalError(tr(_STILL_WORKING[what]))
        self._running.add((person, what))
        try:
            yield
        finally:
            self._running.remove((person, what))
