"""The ids of replies that may be used again. It holds no text, so a reply that was erased is a miss."""

import math

from cachetools import TTLCache

from bot.policy.redis import OptionalRedis

CACHED_REPLIES = 10_000


class ReplyCache:
    def __init__(self, seconds: float, redis: OptionalRedis) -> None:
        self._local: TTLCache[str, int] = TTLCache(CACHED_REPLIES, seconds)
        self._redis = redis

    async def get(self, key: str) -> int | None:
        redis = self._redis
        found = self._local.get(key) or await redis.attempt(
            lambda: redis.client.get(f"confidant:reply:{key}")
        )
        return int(found) if found else None

    async def put(self, key: str, reply_id: int) -> None:
        self._local[key] = reply_id
        redis, seconds = self._redis, math.ceil(self._local.ttl)
        await redis.attempt(lambda: redis.client.set(f"confidant:reply:{key}", reply_id, ex=seconds))
