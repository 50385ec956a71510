"""Gathers what an answer may draw on, all through the audience's reader."""

import asyncio
import heapq
import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import takewhile

from bot.conversation import mood, periods
from bot.conversation.periods import Period
from bot.events import Message, Platform, Quotation
from bot.learning import threads
from bot.policy.audiences import private_audience
from bot.policy.budget import Payer
from bot.policy.held_turns import Held
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from memory.errors import describe
from memory.kinds import turns
from memory.recall.profile import main_facts, upcoming_facts
from memory.recall.reader import Reader
from memory.recall.search import Recall, Recalled
from memory.records import ESSENTIAL, RECENT_TURNS, Access, Fact, Memory, Note, Role, Turn
from memory.store import claims, people

log = logging.getLogger(__name__)

RECALL_SECONDS = 5
MOST_QUOTATIONS = 5
THREAD_TURNS = 60  # A thread is one matter, so a prompt holds more of it.
NEARBY_TURNS = 25
NOTES = 12  # Older ones are recalled like any memory.
IN_A_ROW = timedelta(minutes=1)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What an answer may draw on."""

    message: Turn
    profile: Sequence[Fact] = ()
    notes: Sequence[Note] = ()  # The newest for this place.
    recalled: Sequence[Memory] = ()  # Best first.
    surroundings: Sequence[Memory] = ()  # Turns without which a recalled one makes no sense.
    recent: Sequence[Turn] = ()  # Oldest first.
    held: Held = field(default_factory=Held)  # A paused person's turns, which `recent` includes.
    nearby: Sequence[Turn] = ()  # The recent turns of the channel in which an /ask was typed.
    period: Period | None = None
    parent: Turn | None = None
    quotations: Sequence[Quotation] = ()
    times_told: Mapping[int, list[datetime]] = field(default_factory=dict)  # Of the facts that were repeated.
    mood: str = ""

    @property
    def memories(self) -> list[Memory]:
        """Return what was recalled, profile included and recent turns not."""
        return list(
            {
                memory.id: memory
                for memory in (*self.recalled, *self.surroundings, *self.profile, *self.notes)
            }.values()
        )

    @property
    def unanswered(self) -> list[Turn]:
        """Return the lines that the person wrote in a row, of which the message is the last."""
        return _in_a_row(self.recent, self.message)

    def without(self, ids: Container[int]) -> "Context":
        return replace(
            self,
            profile=[fact for fact in self.profile if fact.id not in ids],
            recalled=[memory for memory in self.recalled if memory.id not in ids],
            surroundings=[memory for memory in self.surroundings if memory.id not in ids],
            recent=[turn for turn in self.recent if turn.id not in ids],
            notes=[note for note in self.notes if note.id not in ids],
            nearby=[turn for turn in self.nearby if turn.id not in ids],
            period=self.period
            and self.period.only([turn for turn in self.period.lines if turn.id not in ids]),
            parent=None if self.parent and self.parent.id in ids else self.parent,
        )

    @property
    def stored(self) -> list[Memory]:
        """Return all of it that is in the database, which is what a receipt lists."""
        held = (
            self.message,
            self.parent,
            *self.recent,
            *self.held.sources,
            *self.nearby,
            *(self.period.held if self.period else ()),
            *self.memories,
        )
        return list({memory.id: memory for memory in held if memory and memory.id}.values())


async def gather(
    services: Services, request: Request, reader: Reader, message: Message, turn: Turn
) -> Context:
    """Return the context of a message. For an /ask, `reader` is that of the channel in which it was typed."""
    here = Reader(reader.sql, private_audience(request)) if request.asked_in else reader
    platform = services.platforms.get(request.place.platform)
    if services.settings.memory_mode == "threaded":
        earlier = _ancestors(services, request, here, turn)
    else:
        earlier = _recent(request, here, turn, THREAD_TURNS if request.place.thread else RECENT_TURNS)
    now = turn.at.astimezone(request.timezone)
    recent, important, upcoming, pointed_at, own = await asyncio.gather(
        earlier,
        main_facts(reader, now),
        upcoming_facts(reader, now),
        _parent(request, here, platform, message, opt_in=services.settings.opt_in),
        reader.own_turns(before=turn.id, limit=mood.WINDOW),
    )
    held = await services.held_turns.before(request, reader, here.audience)
    recent = list(heapq.merge(recent, held.turns, key=lambda one: one.at))
    parent = pointed_at if isinstance(pointed_at, Turn) else None
    quotations = [*message.quotations, *([pointed_at] if isinstance(pointed_at, Quotation) else [])]
    asked = replace(turn, at=now, text="\n".join(line.text for line in _in_a_row(recent, turn)))
    recalled = await _recalled(services.recall, reader, asked, [*recent, *filter(None, [parent])])
    essential = [fact for fact in important if fact.importance >= ESSENTIAL]
    profile = list({fact.id: fact for fact in (*essential, *upcoming, *important)}.values())
    period, nearby = None, []
    if await periods.is_asked_for(services.intents, turn.text, recalled.vector):
        period = await periods.read(request, reader, await periods.named_in(turn.text, request), but=turn.id)
    elif reader.audience.place != request.place:
        nearby = await reader.recent_turns(before=None, at=turn.at, limit=NEARBY_TURNS)
    return Context(
        message=turn,
        profile=profile,
        recalled=recalled.found,
        surroundings=recalled.surroundings,
        recent=recent,
        held=held,
        nearby=nearby,
        period=period,
        parent=parent,
        quotations=[Quotation(clean(one.author), clean(one.text)) for one in quotations[:MOST_QUOTATIONS]],
        times_told=await reader.times_told([*profile, *recalled.found]),
        notes=[] if reader.audience.place.is_direct else await reader.notes(NOTES),
        mood=mood.hint(turn, own),
    )


def _in_a_row(recent: Sequence[Turn], message: Turn) -> list[Turn]:
    def goes_with_it(turn: Turn) -> bool:
        return turn.owner == message.owner and turn.role is Role.ADDRESSED and message.at - turn.at < IN_A_ROW

    return [*reversed(list(takewhile(goes_with_it, reversed(recent)))), message]


async def _recalled(recall: Recall, reader: Reader, turn: Turn, earlier: list[Turn]) -> Recalled:
    try:
        async with asyncio.timeout(RECALL_SECONDS):
            return await recall.for_reply(reader, turn, earlier)
    except Exception as error:
        log.warning("Answering without recall, because the index failed: %s", describe(error))
        return Recalled()


async def _recent(request: Request, reader: Reader, turn: Turn, limit: int) -> list[Turn]:
    place = request.place
    recent = await reader.recent_turns(before=turn.id, at=turn.at, limit=limit)
    if place.thread and len(recent) < limit:
        # A thread begins with the message that it hangs from, and the bot's answer to that.
        root = await reader.turn(place.thread)
        if root and root.conversation != place.conversation_key:
            recent = [root, *await reader.answers_to(root), *recent]
    return list(filter(request.is_current, recent))


async def _ancestors(services: Services, request: Request, reader: Reader, turn: Turn) -> list[Turn]:
    """Return a message's ancestors, oldest first. One that the platform gave no parent is given one here."""
    recent, parent_id = await _recent(request, reader, turn, threads.WINDOW), turn.parent_id
    if parent_id is None and (parent := await services.parent_picker.pick(turn, recent, Payer.of(request))):
        # Through the bot's answer to it, or the chain would hold only one side of the conversation.
        parent_id = next((t.id for t in recent if t.parent_id == parent.id and not t.owner), parent.id)
        await turns.set_parent(services.database, turn, parent_id)
    edited = {earlier.first_id: earlier.id for earlier in recent if earlier.first_id}
    ancestors: list[Turn] = []
    while parent_id and len(ancestors) < services.settings.thread_depth:
        if not (found := await reader.by_id(Turn, edited.get(parent_id, parent_id))):
            break
        ancestors.append(found)
        parent_id = found.parent_id
    return ancestors[::-1]


async def _parent(
    request: Request, reader: Reader, platform: Platform | None, message: Message, *, opt_in: bool
) -> Turn | Quotation | None:
    """Return the message replied to or, failing that, a thread's first message if the bot never saw it."""
    place = request.place
    if not (parent_id := message.reply_to or place.thread):
        return None
    if stored := await reader.turn(parent_id):
        return stored if message.reply_to else None
    # Only a message that was never stored, and has no tombstone, is read from the platform.
    if (
        not platform
        or not reader.audience.reads_history
        or place.access is Access.UNKNOWN
        or await claims.exists(reader.sql, place.channel_key, parent_id)
    ):
        return None
    quoted = await platform.fetch(place, parent_id)
    if quoted is None:
        return None
    turned = request.state.turned_external_at
    if place.access is Access.EXTERNAL and turned and quoted.at < turned:
        return None
    if quoted.person is None:
        return Quotation(quoted.other_bot, quoted.text) if quoted.other_bot else None
    if not await people.may_be_quoted(reader.sql, quoted.person.key, quoted.at, by_default=not opt_in):
        return None
    return Turn(
        **place.origin(quoted.at, request.state.era),
        text=clean(quoted.text),
        owner=quoted.person.key,
        speaker=clean(quoted.person.name) or quoted.person.id,
        source=parent_id,
        role=Role.CONTEXT,
    )
