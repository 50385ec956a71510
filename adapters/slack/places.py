"""Maps Slack's channels to places, and works out their access."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import LRUCache, TTLCache
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack import PLATFORM, api
from adapters.slack.api import FAILURES, LOOKUP_SECONDS, Payload, Workspace, describe, open_dm
from adapters.slack.people import Actor, People
from adapters.slack.tasks import Watchers
from memory.records import Access, Place

log = logging.getLogger(__name__)

MEMBERS_SECONDS = 60
# users.info allows about 100 calls a minute, so a reply waits for no more unknown users than this.
MOST_LOOKUPS = 30
# conversations.members allows as many. Background calls of both leave some for replies.
PAUSE_SECONDS = 0.75
# A message says whether its channel is private or shared, so an older lookup will do.
MESSAGE_SECONDS = 60
# Before a memory leaves a channel, no message confirms its access, so the lookup must be recent.
FRESH_SECONDS = 5


@dataclass
class _LargeRoster:
    members: set[str] | None = None  # None until the last page has come.
    changes: dict[str, bool] = field(default_factory=dict)  # Who joined or left since this reading began.

    def apply_changes(self) -> None:
        if self.members is not None:
            self.members.update(user for user, joined in self.changes.items() if joined)
            self.members.difference_update(user for user, joined in self.changes.items() if not joined)


class Rosters:
    """Knows whether a channel has an outsider among its members, and makes no reply wait for a long list."""

    def __init__(self, client: AsyncWebClient, people: People, watchers: Watchers) -> None:
        self._client = client
        self._people = people
        self._watchers = watchers
        self._small: TTLCache[str, set[str]] = TTLCache(10_000, MEMBERS_SECONDS)
        self._large: dict[str, _LargeRoster] = {}
        self._changes = 0
        self._pacing = asyncio.Lock()
        self.on_read: Callable[[str], None] = lambda channel: None  # Told when background work is done.

    async def has_outsider(self, channel: str) -> bool | None:
        """Return whether a member is an outsider, or None until that is known. A failed lookup raises."""
        if (members := await self._members(channel)) is None:
            return None
        if not members.isdisjoint(self._people.directory.outsiders):
            return True
        if len(unknown := self._people.unknown(members)) <= MOST_LOOKUPS:
            return await self._people.any_outsider(unknown)
        self._watchers.start(f"identify {channel}", partial(self._identify, channel, unknown))
        return None

    def note(self, channel: str, user: str, *, joined: bool) -> None:
        """Record that someone joined or left, which spares a large channel another reading."""
        self.invalidate(channel)
        if roster := self._large.get(channel):
            roster.changes[user] = joined
            roster.apply_changes()

    def invalidate(self, channel: str) -> None:
        self._changes += 1
        self._small.pop(channel, None)

    def forget(self, channel: str) -> None:
        """Drop even a large channel's members, when events no longer keep them current."""
        self.invalidate(channel)
        self._large.pop(channel, None)
        self._watchers.cancel(f"follow {channel}")

    async def _members(self, channel: str) -> set[str] | None:
        if roster := self._large.get(channel):
            return roster.members
        if (known := self._small.get(channel)) is not None:
            return known
        changes, members = self._changes, set[str]()
        async for page in await self._client.conversations_members(
            channel=channel, limit=api.MEMBERS_PER_PAGE
        ):
            members.update(page.get("members") or ())
            if len(members) > MOST_LOOKUPS and api.next_cursor(page):
                roster = self._large.setdefault(channel, _LargeRoster())
                self._watchers.start(f"follow {channel}", partial(self._follow, channel, roster))
                return None
        # An answer that was on its way during a change may be out of date.
        if changes == self._changes:
            self._small[channel] = members
        return members

    async def _follow(self, channel: str, roster: _LargeRoster) -> None:
        """Read a large channel's members again and again, until that fails."""
        try:
            while True:
                members = set[str]()
                async for page in api.member_pages(partial(self._page, channel)):
                    members.update(page)
                roster.members = members
                roster.apply_changes()
                self.on_read(channel)
                await asyncio.sleep(api.REFRESH_SECONDS)
                roster.changes.clear()
        except FAILURES as error:
            log.warning("Slack did not say who can read %s (%s).", channel, describe(error))
        finally:
            if self._large.get(channel) is roster:
                del self._large[channel]

    async def _page(self, channel: str, *, limit: int, cursor: str | None) -> AsyncSlackResponse:
        await self._wait_for_turn()
        return await self._client.conversations_members(channel=channel, limit=limit, cursor=cursor)

    async def _identify(self, channel: str, users: set[str]) -> None:
        """Wait for the user list, then look up whoever it lacks."""
        await self._people.directory.first_read.wait()
        try:
            for user in self._people.unknown(users):
                if self._people.unknown({user}):
                    await self._wait_for_turn()
                    if await self._people.any_outsider([user]):
                        break
        except FAILURES as error:
            log.warning("Slack did not say who can read %s (%s).", channel, describe(error))
        else:
            self.on_read(channel)

    async def _wait_for_turn(self) -> None:
        async with self._pacing:
            await asyncio.sleep(PAUSE_SECONDS)


@dataclass(frozen=True, kw_only=True)
class Channel:
    name: str
    private: bool
    shared: bool
    partner: str | None  # In a DM with the bot, the other user: empty if Slack did not say.
    locale: str | None
    read_at: float


class Places:
    def __init__(self, client: AsyncWebClient, workspace: Workspace, rosters: Rosters) -> None:
        self._client = client
        self._workspace = workspace
        self.rosters = rosters
        self._channels: LRUCache[str, Channel] = LRUCache(10_000)
        self._direct: LRUCache[str, str] = LRUCache(100_000)
        self._changes = 0

    async def of_message(self, actor: Actor, event: Payload, *, thread: str, shared: bool) -> Place:
        channel, kind = event["channel"], event.get("channel_type")
        if kind == "im":
            self._direct[actor.person.id] = channel
        private = kind in ("group", "mpim")
        known = self._channels.get(channel)
        if known and ((private and not known.private) or (shared and not known.shared)):
            self.invalidate(channel)
        place = await self.of_actor(actor, channel, max_age=MESSAGE_SECONDS)
        if shared and not place.is_direct:
            place = replace(place, access=Access.EXTERNAL)
        elif private and place.access is Access.OPEN:
            place = replace(place, access=Access.RESTRICTED)
        return replace(place, thread=thread)

    async def of_actor(self, actor: Actor, channel: str, *, max_age: float = FRESH_SECONDS) -> Place:
        """Return the place in which someone acts. It is direct only for their DM with the bot."""
        user = actor.person.id
        if self._direct.get(user) == channel:
            return Place.direct(actor.person)
        place, details = await self._look_up(channel, max_age)
        if details and details.partner in (user, ""):
            self._direct[user] = channel
            return Place.direct(actor.person)
        if actor.outsider and details:
            self.rosters.note(channel, user, joined=True)
            return replace(place, access=Access.EXTERNAL)
        return place

    async def current(self, channel: str) -> Place:
        place, _ = await self._look_up(channel, FRESH_SECONDS)
        return place

    def bare(self, channel: str) -> Place:
        """Return a channel's place with unknown access, without a lookup."""
        return Place(PLATFORM, self._workspace.team, channel, Access.UNKNOWN)

    async def partner(self, channel: str) -> str | None:
        """Return the user whose DM with the bot this channel is, if known."""
        if user := next((user for user, direct in self._direct.items() if direct == channel), None):
            return user
        _, details = await self._look_up(channel, MESSAGE_SECONDS)
        return details.partner if details else None

    async def locale_of(self, channel: str) -> str | None:
        _, details = await self._look_up(channel, MESSAGE_SECONDS)
        return details.locale if details else None

    def channel_id(self, place: Place) -> str | None:
        """Return Slack's id for a place, if known. A direct place is named after its person."""
        return self._direct.get(place.channel) if place.is_direct else place.channel

    async def open_channel(self, place: Place) -> str:
        """Return Slack's id for a place, opening the DM if need be. Raise if that fails."""
        if channel := self.channel_id(place):
            return channel
        self._direct[place.channel] = channel = await open_dm(self._client, place.channel)
        return channel

    def cached_channels(self) -> list[str]:
        return [channel for channel, details in self._channels.items() if details.partner is None]

    def invalidate(self, channel: str) -> None:
        self._changes += 1
        self._channels.pop(channel, None)
        self.rosters.invalidate(channel)

    async def _look_up(self, channel: str, max_age: float) -> tuple[Place, Channel | None]:
        details, access = None, Access.UNKNOWN
        if channel:
            try:
                async with asyncio.timeout(LOOKUP_SECONDS):
                    details = await self._details(channel, max_age)
                    access = await self._access(channel, details)
            except FAILURES as error:
                log.warning("Slack did not say who can read %s (%s).", channel, describe(error))
        name = details.name if details else ""
        return Place(PLATFORM, self._workspace.team, channel, access, name=name), details

    async def _access(self, channel: str, details: Channel) -> Access:
        if details.partner is not None:
            return Access.RESTRICTED
        has_outsider = details.shared or await self.rosters.has_outsider(channel)
        if has_outsider is None:
            return Access.UNKNOWN
        if has_outsider:
            return Access.EXTERNAL
        return Access.RESTRICTED if details.private else Access.OPEN

    async def _details(self, channel: str, max_age: float) -> Channel:
        known = self._channels.get(channel)
        if known and time.monotonic() - known.read_at < max_age:
            return known
        changes = self._changes
        answer = await self._client.conversations_info(channel=channel, include_locale=True)
        if not (info := answer.get("channel")):
            raise ValueError("conversations.info gave no channel")
        details = Channel(
            name=info.get("name") or "",
            private=any(info.get(flag) for flag in ("is_private", "is_group", "is_mpim")),
            shared=any(info.get(flag) for flag in ("is_shared", "is_ext_shared", "is_org_shared")),
            partner=(info.get("user") or "") if info.get("is_im") else None,
            locale=info.get("locale"),
            read_at=time.monotonic(),
        )
        # An answer that was on its way during a change may be out of date.
        if changes == self._changes:
            self._channels[channel] = details
        return details
