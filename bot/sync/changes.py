"""What the platform says has been edited, deleted or left. No method here raises."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar

from bot.events import Edit
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from memory.errors import describe
from memory.records import Mode, Place, join_key
from memory.store import spaces
from memory.store.database import Transaction
from memory.store.faults import storage_fault

log = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_WAITS = (1, 2, 5, 10, *[30] * 30)


class Changes:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def message_edited(self, edit: Edit) -> None:
        async def apply() -> None:
            line = self._services.lines.of(edit.place)
            async with line.keeping:
                request = await Request.open(self._services, edit)
                keep = request.remembering and request.standing.mode is not Mode.OFF
                await self._services.erasure.reword_message(
                    edit.place,
                    edit.id,
                    edit.person,
                    clean(edit.text),
                    edit.at,
                    to_do=request.to_do if keep else None,
                )

        await _persistently("An edit", apply)

    async def messages_deleted(self, platform: str, ids: Collection[str], place: Place | None) -> None:
        """The place may be left out only where ids are unique across the platform."""
        await _persistently(
            "A deletion", lambda: self._services.erasure.messages_deleted(platform, ids, place)
        )

    async def place_deleted(self, place: Place) -> None:
        """A channel or, if the place names one, only that thread. Its access does not matter."""
        line = self._services.lines.of(place)
        async with line.keeping:
            await _persistently("A channel's deletion", lambda: self._services.erasure.place_deleted(place))

    async def space_left(self, platform: str, space: str) -> None:
        """The bot was removed, and an outage is no removal. All from there is erased in 7 days."""
        log.warning("Removed from %s %s. Its memory goes in 7 days, unless I am added back.", platform, space)
        await _persistently("A removal", lambda: self._note(spaces.note_left, join_key(platform, space)))

    async def space_joined(self, platform: str, space: str) -> None:
        """Also to be called at every start, for each space that the bot is in."""
        await _persistently("A return", lambda: self._note(spaces.note_joined, join_key(platform, space)))

    async def known_spaces(self, platform: str) -> set[str]:
        """For finding the spaces that removed the bot while it was down."""
        return (
            await _persistently("A list of spaces", lambda: spaces.known(self._services.database, platform))
            or set()
        )

    async def _note(self, note: Callable[[Transaction, str], Awaitable[None]], space: str) -> None:
        async with self._services.database.write() as transaction:
            await note(transaction, space)


async def _persistently(what: str, apply: Callable[[], Awaitable[T]]) -> T | None:
    """The platform will not say it again, so a database that is away is waited for."""
    for wait in (*RETRY_WAITS, None):
        try:
            return await apply()
        except Exception as error:
            if wait is None or not storage_fault(error):
                log.error("%s could not be applied: %s", what, describe(error))
                break
            await asyncio.sleep(wait)
    return None
