"""Redis, through which replicas share counters and row ids, and never text.

Without it, or while it is down, each process keeps its own.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")

TIMEOUT_SECONDS = 0.5
REST_SECONDS = 5  # After a failure, so that not every request waits for it.


class OptionalRedis:
    def __init__(self, client: Any) -> None:
        """`client` is a `redis.asyncio.Redis`, or None."""
        self.client = client
        self._resting_until = 0.0

    async def attempt(self, call: Callable[[], Awaitable[T]]) -> T | None:
        """Return the call's result, or None if there is no Redis or it does not answer."""
        if not self.client or time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await call()
        except Exception as error:
            log.warning(
                "Redis is not answering (%s), so limits are counted in this process.", type(error).__name__
            )
            self._resting_until = time.monotonic() + REST_SECONDS
            return None
