"""A period or a thread that is read whole, for a catch-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from bot.errors import RefusalError
from bot.request import Request
from bot.text import counts, wording
from bot.text.translation import N_, plural, tr
from memory.dates import BEGINNING
from memory.recall.reader import Reader
from memory.records import CONTEXT_MESSAGES, SITTING_GAP, Memory, Mode, Place, Span, Summary, Turn
from memory.words import fold

MOST_MESSAGES = 20_000
MOST_CHANNELS = 5
NEVER_SPOKE = timedelta(days=7)
KEEPS_LITTLE = N_(
    "This channel keeps only what is said to me and, for a day, its last {most} other messages. "
    "An admin can have me keep them all with /confidant channel listen."
)
HISTORY_HIDDEN = N_("You may not read this channel's history, so I leave out what others said.")


@dataclass(frozen=True)
class Period:
    lines: Sequence[Turn]  # Oldest first.
    summaries: Sequence[Summary] = ()
    channel: str = ""  # Its name, unless it is where the person asks.
    keeps_little: bool = False
    history_hidden: bool = False
    cut_short: bool = False  # Earlier messages of the period are left out.
    digest: str = ""  # Stands for the lines where they are too many for a prompt.

    def only(self, lines: Sequence[Turn]) -> "Period":
        return replace(self, lines=lines, cut_short=self.cut_short or len(lines) < len(self.lines))

    @property
    def sources(self) -> list[Memory]:
        return [*self.lines, *(self.summaries if self.digest else ())]

    def notes(self, timezone: tzinfo) -> list[str]:
        """Return what the person is told of how much was covered."""
        covered = self._covered(timezone) if self.lines else tr("I have no messages from that period.")
        if self.history_hidden:
            return [covered, tr(HISTORY_HIDDEN)]
        return [covered, tr(KEEPS_LITTLE, most=CONTEXT_MESSAGES)] if self.keeps_little else [covered]

    def _covered(self, timezone: tzinfo) -> str:
        first, last = (
            wording.day_and_time(turn.at.astimezone(timezone)) for turn in (self.lines[0], self.lines[-1])
        )
        messages = counts.messages(len(self.lines))
        if self.cut_short:
            messages = plural(
                "only the last {count} message", "only the last {count} messages", len(self.lines)
            )
        if self.digest:
            covers = N_("This covers {messages}, from {first} to {last}, read as summaries.")
        else:
            covers = N_("This covers {messages}, from {first} to {last}.")
        return tr(covers, messages=messages, first=first, last=last)


async def read(
    request: Request,
    reader: Reader,
    since: datetime | None,
    until: datetime | None,
    *,
    channels: Sequence[str] = (),
    most: int = MOST_MESSAGES,
) -> list[Period]:
    """Read a period in each of the named channels. By default that is here or, in a DM, in the shared channels."""
    here = reader.audience.place
    shared = await reader.shared_channels() if channels or here.is_direct else []
    if channels:
        by_name = {fold(place.name): place for place in (*shared, here) if place.name}
        names = dict.fromkeys(fold(name).strip("#<> ") for name in channels)
        if not names.keys() <= by_name.keys():
            raise RefusalError(
                tr("From here I can read only this channel, and those that an admin has shared.")
            )
        places = [by_name[name] for name in names]
    else:
        places = [*shared, here] if since or until or not shared else shared
    found = [await _read_in(request, reader, place, since, until, most) for place in places]
    if len(spoken_in := [period for period in found if period.lines]) > MOST_CHANNELS:
        raise RefusalError(
            tr("I read at most {most} channels at once. Name some, or ask in one.", most=MOST_CHANNELS)
        )
    return spoken_in or found[-1:]


async def _read_in(
    request: Request, reader: Reader, place: Place, since: datetime | None, until: datetime | None, most: int
) -> Period:
    """Read a period in one place: by default a whole thread, or else all since the person last spoke."""
    now, is_here = request.event.at, place is reader.audience.place
    if since is None and place.thread:
        since = BEGINNING
    elif since is None:
        # Not counting this sitting, in which they may have said hello first.
        before = min(until or now, now)
        since = await reader.last_spoke(place, before - SITTING_GAP) or before - NEVER_SPOKE
    found = await reader.said_within(place, Span(since, until or now), now, most)
    return Period(
        [memory for memory in found if isinstance(memory, Turn)],
        [memory for memory in found if isinstance(memory, Summary)],
        channel="" if is_here else place.name,
        keeps_little=is_here and not place.is_direct and request.state.mode in (Mode.CONTEXT, Mode.OFF),
        history_hidden=is_here and not reader.audience.reads_history,
        cut_short=len(found) == most,
    )


def coverage(found: Sequence[Period], timezone: tzinfo) -> str:
    """Return what the person is told of how much was covered."""
    notes = ((period.channel, wording.sentences(*period.notes(timezone))) for period in found)
    return " ".join(wording.labelled(f"#{channel}", note) if channel else note for channel, note in notes)
