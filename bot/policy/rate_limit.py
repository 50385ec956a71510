"""How often each person may ask."""

import time

import limits
from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter

from bot.errors import LimitError
from bot.policy.redis import OptionalRedis
from bot.text import wording
from bot.text.translation import tr
from memory.records import Person


def described(rate: str) -> str:
    if rate == "off":
        return tr("none")
    limit = limits.parse(rate)
    period = wording.in_units(limit.multiples, limit.GRANULARITY.name)
    return tr("{amount} per {period}", amount=limit.amount, period=period)


class RateLimiter:
    def __init__(self, rate: str, redis: OptionalRedis) -> None:
        self._rate = None if rate == "off" else limits.parse(rate)
        self._local = MovingWindowRateLimiter(MemoryStorage())
        self._redis = redis
        if redis.client:
            pool = redis.client.connection_pool
            self._shared = MovingWindowRateLimiter(
                RedisStorage(
                    "async+redis://", implementation="redispy", key_prefix="confidant", connection_pool=pool
                )
            )

    async def count(self, person: Person) -> None:
        """Count a request, and raise LimitError if it is one too many."""
        if (rate := self._rate) is None:
            return

        async def seconds_to_wait(limiter: MovingWindowRateLimiter) -> float:
            if await limiter.hit(rate, person.key):
                return 0
            wait = (await limiter.get_window_stats(rate, person.key)).reset_time - time.time()
            if wait <= rate.get_expiry() + 1:
                return max(1, wait)
            # The clock went back, so the requests that were counted lie in the future.
            await limiter.clear(rate, person.key)
            await limiter.hit(rate, person.key)
            return 0

        wait = await self._redis.attempt(lambda: seconds_to_wait(self._shared))
        if wait is None:
            wait = await seconds_to_wait(self._local)
        if wait:
            text = tr(
                "That's over the rate limit of {rate}. Try again in {wait}.",
                rate=described(str(rate)),
                wait=wording.duration(wait),
            )
            raise LimitError(text, limit="rate", seconds=rate.get_expiry())
