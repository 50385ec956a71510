"""Short-lived state that is no part of memory. It holds counters and row ids, never text."""

from cachetools import TTLCache

CACHED_REPLIES = 10_000


class Shared:
    def __init__(self, reply_seconds: float) -> None:
        self._replies: TTLCache[str, int] = TTLCache(CACHED_REPLIES, reply_seconds)

    async def cached_reply(self, key: str) -> int | None:
        return self._replies.get(key)

    async def cache_reply(self, key: str, reply_id: int) -> None:
        self._replies[key] = reply_id
