"""Which spaces and DMs are served on a platform where a stranger can add the bot, and so spend the host's money."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache

from bot.events import Hosting, Platform
from bot.settings import Settings
from memory.records import Person, PersonKey, Place, SpaceKey, space_key
from memory.store import places, spaces
from memory.store.database import Database

log = logging.getLogger(__name__)

KEPT_SECONDS = 300
MOST_KEPT = 10_000
MOST_SPACES = 10  # For a DM, each needs a question to the platform.


def how_to_serve(served: Collection[str], others: Collection[str]) -> str:
    """Return the advice for a host whose bot is in servers that it does not serve."""
    entries = ",".join(f"space:{space}" for space in [*sorted(served), *sorted(others)])
    return (
        f"Not serving {'server' if len(others) == 1 else 'servers'} {', '.join(sorted(others))}: the application "
        f"is public, and neither its owner nor its team is the owner there. To allow that, set "
        f"CONFIDANT_ALLOW={entries} and restart. Name your Slack workspace there too, if you have one."
    )


class Serving:
    """With no allow list, serves the host's own spaces and those served before. A list decides for itself."""

    def __init__(self, database: Database, settings: Settings, platforms: Mapping[str, Platform]) -> None:
        self._database = database
        self._settings = settings
        self._platforms = platforms
        self._served: TTLCache[SpaceKey, None] = TTLCache(MOST_KEPT, KEPT_SECONDS)
        self._members: TTLCache[PersonKey, None] = TTLCache(MOST_KEPT, KEPT_SECONDS)
        self._last_seen_in: LRUCache[PersonKey, str] = LRUCache(MOST_KEPT)
        self._in_order: WeakValueDictionary[SpaceKey, asyncio.Lock] = WeakValueDictionary()

    async def serves(self, platform: str, space: str) -> bool:
        """Return whether anyone in this space may be answered."""
        hosting = self._hosting(platform)
        if not hosting or space == hosting.space_of_group_dms:
            return True
        if allow := self._settings.allow:
            # A person, role or channel on the list may be in any space.
            return f"space:{space}" in allow or any(not entry.startswith("space:") for entry in allow)
        key = space_key(platform, space)
        # A message must not overtake an earlier one that is still waiting for this answer.
        async with self._in_order.setdefault(key, asyncio.Lock()):
            if key in self._served:
                return True
            if await spaces.is_served(self._database, key):
                self._served[key] = None
            elif space in await hosting.own_spaces():
                await self._record(key)
            return key in self._served

    async def lets_in(self, person: Person, place: Place) -> bool:
        """Return whether to serve a person whom no list refuses, in a DM or in a space that is served."""
        platform = self._platforms.get(place.platform)
        if not (platform and (hosting := platform.hosting)):
            return True
        if place.is_direct or place.space == hosting.space_of_group_dms:
            return bool(self._settings.allow) or await self._is_host_or_member(platform, hosting, person)
        self._last_seen_in[person.key] = place.space
        if self._settings.allow and place.space_key not in self._served:
            await self._record(place.space_key)  # So that it stays served if the host drops the list.
        return True

    async def review(self, platform: str, joined: Collection[str]) -> None:
        """Decide on spaces that the bot is in, and tell the host of those that it does not serve."""
        others = [space for space in joined if not await self.serves(platform, space)]
        if others and self._settings.allow:
            log.warning(
                "Not serving every server that I am in. To allow the rest, add %s to CONFIDANT_ALLOW and restart.",
                ",".join(f"space:{space}" for space in others),
            )
        elif others:
            log.warning("%s", how_to_serve(await spaces.served(self._database, platform), others))

    async def greets(self, place: Place) -> bool:
        """Return whether the bot should introduce itself in a space that it was added to."""
        settings, entry, hosting = self._settings, f"space:{place.space}", self._hosting(place.platform)
        if entry in settings.block or not await self.serves(place.platform, place.space):
            return False
        # A list that names only people, roles or channels there does not say that the space is wanted.
        return (
            not (hosting and settings.allow)
            or entry in settings.allow
            or place.space in await hosting.own_spaces()
        )

    def _hosting(self, platform: str) -> Hosting | None:
        return self._platforms[platform].hosting if platform in self._platforms else None

    async def _record(self, key: SpaceKey) -> None:
        await spaces.record_served(self._database, key)
        self._served[key] = None

    async def _is_host_or_member(self, platform: Platform, hosting: Hosting, person: Person) -> bool:
        if person.key not in self._members and (
            await hosting.is_host(person)
            or await platform.belongs(person, await self._likely_spaces(person, hosting), ())
        ):
            self._members[person.key] = None
        return person.key in self._members

    async def _likely_spaces(self, person: Person, hosting: Hosting) -> list[str]:
        """Return the served spaces or, of too many to ask about, those where the person has been seen."""
        served = {*await spaces.served(self._database, person.platform), *await hosting.own_spaces()}
        if len(served) <= MOST_SPACES:
            return sorted(served)
        written_in = await places.spaces_written_in(self._database, person)
        seen_in = dict.fromkeys([self._last_seen_in.get(person.key, ""), *sorted(written_in)])
        return [space for space in seen_in if space in served][:MOST_SPACES]
