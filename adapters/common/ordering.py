"""Keeps each channel's events in order."""

import asyncio
from weakref import WeakValueDictionary


class ChannelLocks:
    """A lock for each channel, so that no event overtakes one that is waiting for a lookup."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[int | str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, channel: int | str) -> asyncio.Lock:
        return self._locks.setdefault(channel, asyncio.Lock())
