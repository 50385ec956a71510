"""What the platform says has been edited, deleted or left. No method here raises."""

import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from bot.cleaning import clean
from bot.events import Edit
from bot.request import Request
from bot.services import Services
from memory.errors import describe
from memory.records import Mode, Place, join_key
from memory.store import spaces

log = logging.getLogger(__name__)


class Changes:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def message_edited(self, edit: Edit) -> None:
        line = self._services.lines.of(edit.place)
        async with _logged("An edit"), line.keeping:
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

    async def messages_deleted(self, platform: str, ids: Collection[str], place: Place | None) -> None:
        """The place may be left out only where ids are unique across the platform."""
        async with _logged("A deletion"):
            await self._services.erasure.messages_deleted(platform, ids, place)

    async def place_deleted(self, place: Place) -> None:
        """A channel or, if the place names one, only that thread. Its access does not matter."""
        line = self._services.lines.of(place)
        async with _logged("A channel's deletion"), line.keeping:
            await self._services.erasure.place_deleted(place)

    async def space_left(self, platform: str, space: str) -> None:
        """The bot was removed, and an outage is no removal. All from there is erased in 7 days."""
        async with _logged("A removal"), self._services.database.write() as transaction:
            await spaces.note_left(transaction, join_key(platform, space))
            log.warning(
                "Removed from %s %s. Its memory goes in 7 days, unless I am added back.", platform, space
            )

    async def space_joined(self, platform: str, space: str) -> None:
        """Also to be called at every start, for each space that the bot is in."""
        async with _logged("A return"), self._services.database.write() as transaction:
            await spaces.note_joined(transaction, join_key(platform, space))

    async def known_spaces(self, platform: str) -> set[str]:
        """For finding the spaces that removed the bot while it was down."""
        async with _logged("A list of spaces"):
            return await spaces.known(self._services.database, platform)
        return set()


@asynccontextmanager
async def _logged(what: str) -> AsyncIterator[None]:
    try:
        yield
    except Exception as error:
        log.error("%s could not be applied: %s", what, describe(error))
