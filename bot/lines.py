"""The queues that keep one conversation in order, while no conversation waits for another."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from memory.records import Place


@dataclass
class Line:
    """Two queues, so that messages are kept at once even while an earlier one is being answered."""

    keeping: asyncio.Lock = field(default_factory=asyncio.Lock)
    answering: asyncio.Lock = field(default_factory=asyncio.Lock)


class Lines:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, Line] = WeakValueDictionary()

    def of(self, place: Place) -> Line:
        """It lasts as long as someone holds it."""
        return self._lines.setdefault(place.conversation_key, Line())
