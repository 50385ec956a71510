"""Knows whether a channel has an outsider among its members, and makes no reply wait for a long list."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cachetools import TTLCache
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack import paging
from adapters.slack.api import FAILURES, describe
from adapters.slack.people import People
from adapters.slack.tasks import Watchers

log = logging.getLogger(__name__)

MEMBERS_SECONDS = 60
# users.info allows about 100 calls a minute, so a reply waits for no more unknown users than this.
MOST_LOOKUPS = 30
# conversations.members allows as many. Background calls of both leave some for replies.
PAUSE_SECONDS = 0.75


@dataclass
class _LargeRoster:
    members: set[str] | None = None  # None until the last page has come.
    changes: dict[str, bool] = field(default_factory=dict)  # Who joined or left since this reading began.

    def apply_changes(self) -> None:
        if self.members is not None:
            self.members.update(user for user, joined in self.changes.items() if joined)
            self.members.difference_update(user for user, joined in self.changes.items() if not joined)


class Rosters:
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
        async for page in await self._client.conversations_members(channel=channel, limit=paging.PAGE_SIZE):
            members.update(page.get("members") or ())
            if len(members) > MOST_LOOKUPS and paging.next_cursor(page):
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
                async for page in paging.member_pages(partial(self._page, channel)):
                    members.update(page)
                roster.members = members
                roster.apply_changes()
                self.on_read(channel)
                await asyncio.sleep(paging.REFRESH_SECONDS)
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
