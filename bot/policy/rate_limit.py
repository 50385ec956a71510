"""Short-lived state that replicas share through Redis. It holds counters and row ids, never text.

Without Redis, or while it is down, each process keeps its own.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import limits
from cachetools import TTLCache
from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter

from bot.settings import Settings
from bot.text.wording import duration
from memory.records import Person

log = logging.getLogger(__name__)
T = TypeVar("T")

CACHED_REPLIES = 10_000
REDIS_SECONDS = 0.5
REDIS_REST_SECONDS = 5  # After a failure, so that not every request waits for it.


class Shared:
    def __init__(self, settings: Settings, redis: Any = None) -> None:
        """`redis` is a `redis.asyncio.Redis`."""
        self._rate = None if settings.rate_limit == "off" else limits.parse(settings.rate_limit)
        self._own_limiter = MovingWindowRateLimiter(MemoryStorage())
        self._replies: TTLCache[str, int] = TTLCache(CACHED_REPLIES, settings.reply_cache_seconds)
        self._redis = redis
        self._resting_until = 0.0
        if redis:
            pool = redis.connection_pool
            storage = RedisStorage(
                "async+redis://", implementation="redispy", key_prefix="confidant", connection_pool=pool
            )
            self._shared_limiter = MovingWindowRateLimiter(storage)

    async def rate_refusal(self, person: Person) -> str | None:
        """Count a request, and say when to come back if it is one too many."""
        if (rate := self._rate) is None:
            return None

        async def seconds_to_wait(limiter: MovingWindowRateLimiter) -> float:
            if await limiter.hit(rate, person.key):
                return 0
            return max(1, (await limiter.get_window_stats(rate, person.key)).reset_time - time.time())

        wait = await self._on_redis(lambda: seconds_to_wait(self._shared_limiter))
        wait = await seconds_to_wait(self._own_limiter) if wait is None else wait
        return f"That's over the rate limit of {rate}. Try again in {duration(wait)}." if wait else None

    async def cached_reply(self, key: str) -> int | None:
        found = self._replies.get(key) or await self._on_redis(
            lambda: self._redis.get(f"confidant:reply:{key}")
        )
        return int(found) if found else None

    async def cache_reply(self, key: str, reply_id: int) -> None:
        self._replies[key] = reply_id
        await self._on_redis(
            lambda: self._redis.set(f"confidant:reply:{key}", reply_id, ex=math.ceil(self._replies.ttl))
        )

    async def _on_redis(self, call: Callable[[], Awaitable[T]]) -> T | None:
        if not self._redis or time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(REDIS_SECONDS):
                return await call()
        except Exception as error:
            log.warning(
                "Redis is not answering (%s), so limits are counted in this process.", type(error).__name__
            )
            self._resting_until = time.monotonic() + REDIS_REST_SECONDS
            return None
