"""Shows an answer as it is written, by paced edits that roll over into further messages."""

import asyncio
import logging
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from bot.events import Draft
from memory.errors import describe

log = logging.getLogger(__name__)

Part = TypeVar("Part")


class Surface(Protocol[Part]):
    """A platform's messages. A call that fails logs why, and does not raise."""

    def parts(self, draft: str) -> list[Part]:
        """Markdown as messages that fit, with fences balanced and nobody pinged."""

    async def send(self, part: Part, *, first: bool) -> str | None:
        """The new message's id."""

    async def edit(self, message_id: str, part: Part) -> bool: ...

    async def delete(self, message_id: str) -> None: ...


class Stream(Generic[Part]):
    """One call is in flight at a time, so a rate-limited platform just gets fewer edits."""

    def __init__(self, surface: Surface[Part], interval: float) -> None:
        self._surface = surface
        self._interval = interval
        self._shown: list[tuple[str, Part]] = []
        self._changed = asyncio.Event()
        self._finished = asyncio.Event()
        self._pacing: asyncio.Task[None] | None = None

    def draft(self, current: Draft) -> None:
        self._current = current
        self._changed.set()
        self._pacing = self._pacing or asyncio.create_task(self._pace())

    async def finish(self, parts: list[Part]) -> list[str]:
        """Replace the draft with the final answer, and give the ids of its messages."""
        self._finished.set()
        self._changed.set()
        if self._pacing:
            await self._pacing
        await self._show(parts, final=True)
        shown, self._shown = self._shown, []  # A later post must not write over this answer.
        return [message_id for message_id, _ in shown]

    def abandon(self) -> None:
        if self._pacing:
            self._pacing.cancel()

    async def _pace(self) -> None:
        pause = self._interval
        try:
            while await self._changed.wait() and not self._finished.is_set():
                self._changed.clear()
                text = await self._current()
                if text and not self._finished.is_set():
                    worked = await self._show(self._surface.parts(text), final=False)
                    # Platforms ban a client for too many refused calls.
                    pause = self._interval if worked else pause * 2
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause if text else 0.01):
                        await self._finished.wait()
        except Exception as error:
            log.warning("An answer will appear only when it is whole: %s", describe(error))

    async def _show(self, parts: list[Part], *, final: bool) -> bool:
        superseded: list[tuple[str, Part]] = []
        for number, part in enumerate(parts):
            if number < len(self._shown):
                message_id, shown = self._shown[number]
                if shown == part or await self._surface.edit(message_id, part):
                    self._shown[number] = (message_id, part)
                    continue
                if not final:
                    return False
                # The ending must not be lost with a message that cannot be edited, so it is posted anew.
                self._shown, superseded = self._shown[:number], self._shown[number:]
            if not (new_id := await self._surface.send(part, first=number == 0)):
                self._shown += superseded
                return False
            self._shown.append((new_id, part))
        self._shown, surplus = self._shown[: len(parts)], self._shown[len(parts) :]
        for message_id, _ in reversed([*superseded, *surplus]):
            await self._surface.delete(message_id)
        return True
