"""Tells a person of a limit once in its window, so that refusals cannot flood a channel."""

import math

from cachetools import TLRUCache

from bot.errors import LimitError
from bot.policy.redis import OptionalRedis
from memory.records import Person, Place

MOST_REMEMBERED = 10_000


class Announcements:
    def __init__(self, redis: OptionalRedis) -> None:
        self._made: TLRUCache[str, float] = TLRUCache(MOST_REMEMBERED, lambda _, seconds, now: now + seconds)
        self._redis = redis

    async def is_first(self, person: Person, place: Place, reached: LimitError) -> bool:
        """Return whether the person has yet to be told of this limit in this channel, and count them as told."""
        key, redis = f"confidant:announced:{reached.limit} {person.key} {place.channel_key}", self._redis
        if key in self._made:
            return False
        self._made[key] = reached.seconds

        async def is_first() -> bool:
            return bool(await redis.client.set(key, 1, nx=True, ex=math.ceil(reached.seconds)))

        if await redis.attempt(is_first) is False:
            self._made.pop(key, None)  # The window is the other replica's, and ends sooner.
            return False
        return True
