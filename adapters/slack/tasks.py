"""The work that goes on after Slack has had its acknowledgement."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from weakref import WeakValueDictionary

from adapters.slack.api import describe

log = logging.getLogger(__name__)


def report(error: BaseException) -> None:
    """Log where an event failed, but not the error's message, which may quote the event."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A Slack event could not be handled (%s).\n%s", describe(error), frames)


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)

    def start_in_line(self, channel: str, work: Callable[[], Awaitable[None]]) -> None:
        """Run `work` after the earlier work for `channel`, however long its lookups take."""
        line = self._lines.setdefault(channel, asyncio.Lock())

        async def in_turn() -> None:
            async with line:
                await work()

        self.start(in_turn())

    async def close(self, grace: float) -> None:
        """Slack never sends an acknowledged event again, so work under way gets a moment to finish."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + grace
        try:
            while self._running and clock() < deadline:
                await asyncio.wait(self._running, timeout=deadline - clock())
        finally:
            for task in self._running:
                task.cancel()
            if self._running:
                await asyncio.wait(self._running)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            report(error)
