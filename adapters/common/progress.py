"""Paces the progress of a long command."""

import time
from collections.abc import Awaitable, Callable
from math import inf


class PacedProgress:
    """An `Event.progress` that drops what comes too soon. `show` logs a failure, and returns whether it worked."""

    def __init__(
        self, show: Callable[[str], Awaitable[bool]], interval: float, max_calls: float = inf
    ) -> None:
        self._show = show
        self._interval = interval
        self._max_calls = max_calls
        self._due = -inf
        self.calls = 0

    async def __call__(self, text: str) -> None:
        if self.calls >= self._max_calls or time.monotonic() < self._due:
            return
        self.calls, self._due = self.calls + 1, inf
        # Platforms ban a client for too many refused calls, so the first refusal ends it.
        if await self._show(text):
            self._due = time.monotonic() + self._interval
