"""Pairs the `message` and `app_mention` events of one mention, since only one may have what is attached."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import TTLCache

from adapters.slack.api import Payload

# Slack sends the two together, so this passes in full only when one is lost.
DUPLICATE_SECONDS = 0.3


@dataclass
class _Pair:
    files: list[Payload] = field(default_factory=list)
    attachments: list[Payload] = field(default_factory=list)
    settled: asyncio.Event = field(default_factory=asyncio.Event)


class DuplicateMentions:
    """Gives both events the files and attachments, because the core answers whichever comes first."""

    def __init__(self) -> None:
        self._pairs: TTLCache[tuple[str, str], _Pair] = TTLCache(10_000, 60)

    def arrived(self, event: Payload) -> None:
        pair = self._pairs.setdefault((event["channel"], event["ts"]), _Pair())
        pair.files = pair.files or event.get("files") or []
        pair.attachments = pair.attachments or event.get("attachments") or []
        if pair.files or (event["type"] == "message" and event.get("subtype") != "file_share"):
            pair.settled.set()

    async def attached(self, event: Payload) -> tuple[list[Payload], list[Payload]]:
        """Return the message's files, and its attachments."""
        if not (pair := self._pairs.get((event["channel"], event["ts"]))):
            return event.get("files") or [], event.get("attachments") or []
        with suppress(TimeoutError):
            async with asyncio.timeout(DUPLICATE_SECONDS):
                await pair.settled.wait()
        return pair.files, pair.attachments
