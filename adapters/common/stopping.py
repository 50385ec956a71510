"""Lets an adapter's work finish before it stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Protocol

from bot.core import Core
from bot.events import Message, Outlet, Reply
from bot.settings import Settings
from bot.text.translation import N_, tr

TRY_AGAIN = N_("I had to stop before I could answer. Please try again in a minute.")
ANSWERING_SECONDS = 60
POSTING_SECONDS = 10
APOLOGY_SECONDS = 3


def grace(settings: Settings) -> float:
    """Return the seconds that a stop waits for the answers in flight."""
    return min(settings.model_timeout, ANSWERING_SECONDS) + POSTING_SECONDS


class StreamingOutlet(Outlet, Protocol):
    def abandon(self) -> None:
        """Stop editing the draft."""


class PendingTasks:
    """The tasks that a stop waits for."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._tasks: set[asyncio.Task[Any]] = set()
        self._deadline: float | None = None
        self._overdue = False

    def add(self, task: asyncio.Task[Any] | None = None) -> None:
        """Make a stop wait for `task`, by default the current one."""
        if task := task or asyncio.current_task():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def converse(self, core: Core, message: Message, outlet: StreamingOutlet) -> None:
        """Pass a message to the core, and apologise if a stop cuts its answer short."""
        try:
            await core.converse(message, outlet)
        except asyncio.CancelledError:
            if message.addressed and (apology := self._apology(private=message.place.is_direct)):
                await outlet.post(apology)
                await core.apologised_for(message)
            raise
        finally:
            outlet.abandon()

    @asynccontextmanager
    async def apologising(self, show: Callable[[Reply], Awaitable[None]]) -> AsyncIterator[None]:
        """Show an apology if a stop cuts a command's or a button's answer short."""
        try:
            yield
        except asyncio.CancelledError:
            if apology := self._apology():
                await show(apology)
            raise

    def _apology(self, *, private: bool = True) -> Reply | None:
        """Return the reply for a task that a stop has timed out, else None."""
        return Reply(tr(TRY_AGAIN), private=private) if self._overdue else None

    async def finish(self) -> None:
        """Wait for all tasks, new ones too, until the deadline or a second cancellation."""
        now, caller = asyncio.get_running_loop().time, asyncio.current_task()
        self._deadline = self._deadline or now() + self._seconds
        try:
            if caller and caller.cancelling() > 1:
                return
            await asyncio.sleep(0)  # A handler that was only just scheduled has yet to add itself.
            while self._tasks and now() < self._deadline:
                await asyncio.wait(self._tasks, timeout=self._deadline - now())
            self._overdue = bool(self._tasks)
            await self._cancel(APOLOGY_SECONDS)
        finally:
            self._overdue = False
            await self._cancel(None)

    async def _cancel(self, seconds: float | None) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
