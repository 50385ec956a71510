"""A period or a thread that is read whole, for a catch-up."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo

from rapidfuzz import fuzz

from bot.llm.examples import ExampleFile, unit
from bot.request import Request
from bot.text import counts, dates, wording
from bot.text.translation import N_, plural, tr
from memory.errors import IndexUnavailableError
from memory.index.protocol import Dense
from memory.recall.reader import Reader
from memory.records import CONTEXT_MESSAGES, SITTING_GAP, Memory, Mode, Span, Summary, Turn
from memory.words import fold

MOST_MESSAGES = 20_000
LEAST_COSINE = 0.55
LEAST_LIKENESS = 70  # Of two wordings, out of 100.
NEVER_SPOKE = timedelta(days=7)
BEGINNING = datetime(1971, 1, 1, tzinfo=UTC)
KEEPS_LITTLE = N_(
    "This channel keeps only what is said to me and, for a day, its last {most} other messages. "
    "An admin can have me keep them all with /confidant channel listen."
)
HISTORY_HIDDEN = N_("You may not read this channel's history, so I leave out what others said.")


@dataclass(frozen=True)
class Period:
    lines: Sequence[Turn]  # Oldest first.
    summaries: Sequence[Summary] = ()
    keeps_little: bool = False
    history_hidden: bool = False
    cut_short: bool = False  # Earlier messages of the period are left out.
    digest: str = ""  # Stands for the lines where they are too many for a prompt.

    def only(self, lines: Sequence[Turn]) -> "Period":
        return replace(self, lines=lines, cut_short=self.cut_short or len(lines) < len(self.lines))

    @property
    def held(self) -> list[Memory]:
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


async def is_asked_for(intents: ExampleFile, text: str, vector: Dense | None) -> bool:
    """Return whether a message asks to be caught up."""
    if not vector:
        return False
    try:
        labels, texts, examples = await intents.load()
    except IndexUnavailableError:
        return False  # The embedder is away, which recall has reported.
    cosines = examples @ unit(vector)
    nearest = int(cosines.argmax())
    if labels[nearest] == "other" or cosines[nearest] < LEAST_COSINE:
        return False
    # To an embedder that cannot read a language, all its sentences are alike. So the message must also be
    # near an English request, or else be worded much like its example.
    in_english = max(cosine for label, cosine in zip(labels, cosines, strict=True) if label == "catch-up")
    return bool(in_english >= LEAST_COSINE) or fuzz.ratio(fold(text), fold(texts[nearest])) >= LEAST_LIKENESS


async def named_in(text: str, request: Request) -> datetime | None:
    return await asyncio.to_thread(dates.start_of_period, text, request.event.at.astimezone(request.timezone))


async def read(
    request: Request, reader: Reader, since: datetime | None, until: datetime | None = None, *, but: int = 0
) -> Period:
    """Read a period here: by default a whole thread, or else all since the person last spoke."""
    now, place = request.event.at, reader.audience.place
    if since is None:
        # Not counting this sitting, in which they may have said hello first.
        since = BEGINNING if place.thread else await reader.last_spoke(now - SITTING_GAP) or now - NEVER_SPOKE
    found = await reader.said_within(Span(since, until or now), now, MOST_MESSAGES)
    return Period(
        [memory for memory in found if isinstance(memory, Turn) and memory.id != but],
        [memory for memory in found if isinstance(memory, Summary)],
        keeps_little=not place.is_direct and request.state.mode in (Mode.CONTEXT, Mode.OFF),
        history_hidden=not reader.audience.reads_history,
        cut_short=len(found) == MOST_MESSAGES,
    )
