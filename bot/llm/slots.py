"""Limits how many model calls run at once, and lets replies go ahead of background work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager


class Slots:
    def __init__(self, total: int | None, background: int) -> None:
        self._total = asyncio.Semaphore(total) if total else None
        self._background = asyncio.Semaphore(background)
        self._waiting_replies = 0
        self._no_reply_waits = asyncio.Event()
        self._no_reply_waits.set()

    @asynccontextmanager
    async def take(self, *, background: bool) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if background:
                await stack.enter_async_context(self._background)
            if self._total:
                await (self._behind_replies if background else self._for_reply)(self._total)
                stack.callback(self._total.release)
            yield

    async def _for_reply(self, total: asyncio.Semaphore) -> None:
        self._waiting_replies += 1
        self._no_reply_waits.clear()
        try:
            await total.acquire()
        finally:
            self._waiting_replies -= 1
            if not self._waiting_replies:
                self._no_reply_waits.set()

    async def _behind_replies(self, total: asyncio.Semaphore) -> None:
        while True:
            await self._no_reply_waits.wait()
            await total.acquire()
            if not self._waiting_replies:
                return
            total.release()
