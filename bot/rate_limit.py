"""How often one person may ask for something."""

import math
import time

import limits
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import MovingWindowRateLimiter

from bot.wording import duration
from memory.records import Person


class RateLimit:
    def __init__(self, rate: str) -> None:
        self._rate = None if rate == "off" else limits.parse(rate)
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def refusal(self, person: Person) -> str | None:
        """Count a request, and say when to come back if it is one too many."""
        if self._rate is None or await self._limiter.hit(self._rate, person.key):
            return None
        window = await self._limiter.get_window_stats(self._rate, person.key)
        wait = duration(math.ceil(window.reset_time - time.time()))
        return f"That's over the rate limit of {self._rate}. Try again in {wait}."
