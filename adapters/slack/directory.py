"""Knows which users are outsiders, from a user list that is read in the background."""

import asyncio
import logging
from collections.abc import Callable

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import paging
from adapters.slack.api import FAILURES, Payload, describe

log = logging.getLogger(__name__)

AFTER_FAILURE_SECONDS = 60
# After a full page, so that a burst of them does not take the processor from replies.
PAUSE_SECONDS = 1.0


class Directory:
    def __init__(self, client: AsyncWebClient, is_outsider: Callable[[Payload], bool]) -> None:
        self._client = client
        self._is_outsider = is_outsider
        self.known: set[str] = set()
        self.outsiders: set[str] = set()
        self.first_read = asyncio.Event()  # Set once the first reading has ended, even in failure.
        self._noted: set[str] = set()  # Since this reading began, so perhaps newer than its pages.

    def note(self, user: str, *, outsider: bool) -> None:
        """Record what an event, or a lookup of one user, said."""
        self._noted.add(user)
        self._set(user, outsider=outsider)

    async def keep_current(self) -> None:
        """Read the list again and again, until cancelled."""
        while True:
            self._noted = set()
            listed, pause = set[str](), paging.REFRESH_SECONDS
            try:
                async for users in paging.member_pages(self._client.users_list):
                    for user in users:
                        listed.add(user["id"])
                        if user["id"] not in self._noted:
                            self._set(user["id"], outsider=self._is_outsider(user))
                    await asyncio.sleep(PAUSE_SECONDS * len(users) / paging.PAGE_SIZE)
            except FAILURES as error:
                log.warning("Slack gave no user list (%s), so members are read one by one.", describe(error))
                pause = AFTER_FAILURE_SECONDS
            self.known = listed | self._noted
            self.outsiders &= self.known
            self.first_read.set()
            await asyncio.sleep(pause)

    def _set(self, user: str, *, outsider: bool) -> None:
        self.known.add(user)
        if outsider:
            self.outsiders.add(user)
        else:
            self.outsiders.discard(user)
