"""Off the record: a paused person's last turns, in this process's memory alone, for their own follow-ups."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from cachetools import TTLCache

from bot.request import Request
from memory.audience import Audience
from memory.lifecycle.selections import Selection, Unstored
from memory.recall.reader import OutdatedError, Reader
from memory.records import ChannelKey, Memory, Person, PersonKey, Place, Turn
from memory.store import people

QUIET = timedelta(minutes=30)
MOST_EXCHANGES = 5  # Of one person in one channel.
MOST_HISTORIES = 1000
MOST_CHARACTERS = 4000
MOST_SOURCES = 1000  # A reply that rests on more memories is not held.


@dataclass(frozen=True)
class PausedHistory:
    """The held turns that one prompt may have. None has an id."""

    turns: Sequence[Turn] = ()
    sources: Sequence[Memory] = ()  # What the replies among them drew on.
    erasures: int = 0  # Of their history, when they were read.


@dataclass
class _Exchange:
    event_id: str | None
    person: Person
    place: Place
    message: Turn
    reply: Turn | None = None
    source_ids: frozenset[int] = frozenset()
    post_ids: Sequence[str] = ()
    held_at: float = field(default_factory=time.time)

    @property
    def turns(self) -> list[Turn]:
        return [self.message, self.reply] if self.reply else [self.message]

    def is_in(self, place: Place) -> bool:
        """Return whether it was said in this conversation, or is what this thread hangs from."""
        return self.place.channel_key == place.channel_key and (
            self.place.thread == place.thread or self.event_id == place.thread
        )

    @property
    def unstored(self) -> Unstored:
        ids, texts = [self.event_id, *self.post_ids], [turn.text for turn in self.turns]
        return Unstored(self.person, self.place, ids, texts)


@dataclass
class _History:
    """What one person said in one channel, oldest first."""

    exchanges: list[_Exchange] = field(default_factory=list)
    erasures: int = 0

    def drop(self, unwanted: Callable[[_Exchange], bool]) -> int:
        """Drop these exchanges and every later reply, which may repeat them. Return how many they were."""
        kept, dropped = [], 0
        for exchange in self.exchanges:
            if unwanted(exchange):
                dropped += 1
            else:
                kept.append(replace(exchange, reply=None) if dropped else exchange)
        self.exchanges, self.erasures = kept, self.erasures + dropped
        return dropped


class PausedTurns:
    def __init__(self) -> None:
        self._histories: TTLCache[tuple[PersonKey, ChannelKey], _History] = TTLCache(
            MOST_HISTORIES, QUIET.total_seconds()
        )

    def hold_message(self, request: Request, message: Turn) -> None:
        history = self._history(request)
        history.exchanges.append(
            _Exchange(request.event.id, request.person, request.place, _clipped(message))
        )
        del history.exchanges[:-MOST_EXCHANGES]
        self._histories[request.person.key, request.place.channel_key] = history

    def hold_reply(
        self, request: Request, reply: Turn, paused: PausedHistory, sources: Collection[Memory]
    ) -> None:
        """Hold the reply to a held message. Raise OutdatedError if held turns were erased since `paused` was read."""
        if paused.turns and paused.erasures != self._history(request).erasures:
            raise OutdatedError
        if (exchange := self._exchange(request)) and len(sources) <= MOST_SOURCES:
            exchange.reply, exchange.source_ids = _clipped(reply), frozenset(memory.id for memory in sources)

    def link_posts(self, request: Request, post_ids: Sequence[str]) -> None:
        if exchange := self._exchange(request):
            exchange.post_ids = post_ids

    def has_addressed(self, request: Request) -> bool:
        """Return whether this is a thread in which a paused person has spoken to the bot."""
        place = request.place
        return bool(place.thread) and any(
            exchange.is_in(place) for exchange in self._history(request).exchanges
        )

    async def before(self, request: Request, reader: Reader, here: Audience) -> PausedHistory:
        """Return the turns before the request's own that may be heard `here`, if their sources may be too."""
        if request.remembering:
            return PausedHistory()
        # They may have used /forget all through another replica.
        _, forgot_all_at = await people.last_withdrawal(reader.sql, request.person.key)
        history = self._history(request)
        history.drop(lambda exchange: exchange.held_at <= (forgot_all_at or 0))
        if not (own := self._exchange(request)):
            return PausedHistory()
        erasures, earlier = history.erasures, history.exchanges[: history.exchanges.index(own)]
        earlier = [
            exchange
            for exchange in earlier
            if exchange.is_in(request.place) and here.may_hear(exchange.message)
        ]
        sources = await reader.by_ids(
            {source for exchange in earlier if exchange.reply for source in exchange.source_ids}
        )
        heard = {memory.id for memory in sources}
        for exchange in earlier:
            if not exchange.source_ids <= heard:
                exchange.reply = None
        needed = {source for exchange in earlier if exchange.reply for source in exchange.source_ids}
        turns = [turn for exchange in earlier for turn in exchange.turns]
        return PausedHistory(turns, [memory for memory in sources if memory.id in needed], erasures)

    def erase(self, selection: Selection) -> int:
        """Drop the exchanges that a selection covers, and return how many they were."""
        histories = list(self._histories.values())
        return sum(
            history.drop(lambda exchange: selection.covers(exchange.unstored)) for history in histories
        )

    def forget_conversation(self, request: Request) -> None:
        self._history(request).drop(lambda exchange: exchange.is_in(request.place))

    def expire(self) -> None:
        """Free the turns of those who have gone quiet, which the cache otherwise does only at a write."""
        self._histories.expire()

    def _history(self, request: Request) -> _History:
        history = self._histories.get((request.person.key, request.place.channel_key)) or _History()
        gone_quiet = history.exchanges and request.event.at - history.exchanges[-1].message.at >= QUIET
        if gone_quiet or request.remembering:  # They may have resumed through another replica.
            history.drop(lambda _: True)
        return history

    def _exchange(self, request: Request) -> _Exchange | None:
        exchanges = self._history(request).exchanges
        return next((exchange for exchange in exchanges if exchange.event_id == request.event.id), None)


def _clipped(turn: Turn) -> Turn:
    return replace(turn, text=turn.text[:MOST_CHARACTERS])
