"""Reads a channel's history from the platform, for a backfill or after downtime. It learns nothing."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from bot.events import HistoryError, Message, Platform
from bot.policy import languages
from bot.policy.admission import Admission
from bot.request import Request, load_request
from bot.settings import Settings
from bot.text.redaction import clean
from bot.text.translation import ENGLISH, plural, speaking, tr
from memory import backfills
from memory.backfills import Backfill
from memory.errors import OutageError
from memory.records import Access, ChannelKey, Mode, Reach, Role, Turn
from memory.store.database import Database

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HistoryReader:
    database: Database
    settings: Settings
    admission: Admission
    platforms: Mapping[str, Platform]

    async def run(self, channels: list[str]) -> None:
        for channel in channels:
            # Looked up afresh for each page, since an admin may cancel, or change the mode.
            while waiting := await backfills.under_way(self.database, ChannelKey(channel)):
                if not (platform := self.platforms.get(waiting[0].place.platform)):
                    raise OutageError
                language = await languages.of_space(
                    self.database, platform, waiting[0].place, default=self.settings.language
                )
                # Only an admin's backfill is announced. The log is in English.
                with speaking(language if waiting[0].by_admin else ENGLISH):
                    await self._read_or_stop(platform, waiting[0])

    async def _read_or_stop(self, platform: Platform, backfill: Backfill) -> None:
        try:
            await self._read_page(platform, backfill)
        except HistoryError as error:
            log.warning("The history of %s cannot be read. %s", backfill.place.channel_key, error)
            await self._end(
                platform, backfill, tr("I had to stop reading this channel's history. {cause}", cause=error)
            )

    async def _read_page(self, platform: Platform, backfill: Backfill) -> None:
        page = await platform.history(backfill.place, backfill.span, backfill.cursor)
        turns = []
        for message in page.messages:
            if message.place.access is Access.UNKNOWN:
                raise OutageError
            request = await load_request(self.database, self.settings, message)
            if not request.state.mode.keeps_all:
                return await self._end(platform, backfill, tr("I stopped reading this channel's history."))
            if (turn := _as_turn(request, message, backfill)) and await self.admission.is_allowed(request):
                turns.append(turn)
        done = await backfills.add_page(
            self.database, backfill, turns, page.cursor, opt_in=self.settings.opt_in
        )
        if done and page.cursor is None and backfill.by_admin:
            await platform.announce(
                backfill.place,
                plural(
                    "I have read this channel's history, and kept {count} more message.",
                    "I have read this channel's history, and kept {count} more messages.",
                    done.stored,
                ),
            )
        return None

    async def _end(self, platform: Platform, backfill: Backfill, news: str) -> None:
        if (
            await backfills.stop(self.database, backfill.place, by_admin=backfill.by_admin)
            and backfill.by_admin
        ):
            await platform.announce(backfill.place, news)


def _as_turn(request: Request, message: Message, backfill: Backfill) -> Turn | None:
    """Return a message as it is kept, or None for one that has no text or is a command."""
    if not (text := clean(message.text)) or text.startswith("/"):
        return None
    origin, state = request.origin, request.state
    if state.turned_external_at and message.at < state.turned_external_at:
        origin["era"] -= 1  # Outsiders do not hear what was said before they came.
    shared = backfill.shares and state.mode is Mode.SHARE and origin["access"] is Access.OPEN
    return Turn(
        **origin,
        text=text,
        owner=request.person.key,
        speaker=request.speaker,
        source=message.id,
        link=message.link,
        role=Role.HEARD,
        reach=Reach.SPACE if shared else Reach.USUAL,
    )
