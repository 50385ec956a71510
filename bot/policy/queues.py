"""The queues that keep one conversation in order, while no conversation waits for another."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from bot import metrics
from memory.records import Place

MOST_IN_ONE_LINE = 30
BUSY = "I have too many messages to answer right now. Please try again in a minute."


@dataclass
class Line:
    """Two queues, so that messages are kept at once even while an earlier one is being answered."""

    keeping: asyncio.Lock = field(default_factory=asyncio.Lock)
    answering: asyncio.Lock = field(default_factory=asyncio.Lock)
    pending: int = 0


class Lines:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, Line] = WeakValueDictionary()
        self._pending = 0

    def of(self, place: Place) -> Line:
        """It lasts as long as someone holds it."""
        return self._lines.setdefault(place.conversation_key, Line())

    def is_full(self, line: Line, most: int) -> bool:
        if full := self._pending >= most or line.pending >= MOST_IN_ONE_LINE:
            metrics.TURNED_AWAY.inc()
        return full

    @contextmanager
    def waiting_in(self, line: Line) -> Iterator[None]:
        self._pending, line.pending = self._pending + 1, line.pending + 1
        try:
            with metrics.PENDING.track_inprogress():
                yield
        finally:
            self._pending, line.pending = self._pending - 1, line.pending - 1
