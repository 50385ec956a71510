"""Runs the reply model's tools. Whose memory they touch, and with what audience, is never the model's to say."""

import json
import logging
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, WithJsonSchema

from bot.conversation import periods, steering
from bot.conversation.exchange import Exchange
from bot.conversation.links import Links
from bot.conversation.prompt import Prompt
from bot.errors import RefusalError
from bot.events import Reply
from bot.llm.completion import ToolCall
from bot.llm.schemas import schema_of
from memory.errors import describe
from memory.recall.reader import Reader
from memory.records import Memory

log = logging.getLogger(__name__)

P = TypeVar("P")
A = TypeVar("A", bound=BaseModel)

ERROR = "Error: "


@dataclass(frozen=True)
class Tool(Generic[P, A]):
    name: str
    arguments: type[A]  # Its docstring tells the model when to call the tool.
    run: Callable[[P, "Toolbox", A], Awaitable[str | Reply]]  # A reply takes the place of the model's answer.
    # By default, not where the question is the bot's own.
    offered: Callable[[P, Exchange], bool] = lambda _, exchange: not exchange.period

    @cached_property
    def declaration(self) -> dict[str, Any]:
        description = " ".join(str(self.arguments.__doc__).split())
        function = {"name": self.name, "description": description, "parameters": schema_of(self.arguments)}
        return {"type": "function", "function": function}


def _day_or_moment(written: object) -> date | datetime | None:
    try:
        moment = datetime.fromisoformat(str(written)) if written else None
    except ValueError:
        raise ValueError("write it as YYYY-MM-DD, or leave it out") from None
    return moment.date() if moment and len(str(written)) <= len("YYYY-MM-DD") else moment


DayOrMoment = Annotated[
    datetime | date | None,
    BeforeValidator(_day_or_moment),
    WithJsonSchema({"type": "string", "description": "YYYY-MM-DD, optional"}),
]


class Between(BaseModel):
    """The arguments that name a period."""

    since: DayOrMoment = None
    until: DayOrMoment = None

    def ends(self, zone: tzinfo) -> tuple[datetime | None, datetime | None]:
        """Return its first and last moment. A day is included whole."""

        def moment(given: date | None, of_day: time) -> datetime | None:
            if not given:
                return None
            at = given if isinstance(given, datetime) else datetime.combine(given, of_day)
            return max(at.replace(tzinfo=at.tzinfo or zone), periods.BEGINNING)

        return moment(self.since, time.min), moment(self.until, time.max)


class Toolbox:
    """The tools of one try at an answer, and what came of them."""

    def __init__(
        self,
        tools: Sequence[tuple[Tool[Any, Any], object]],
        exchange: Exchange,
        reader: Reader,
        prompt: Prompt,
        tokens: int,
        rejected_turns: Container[int],
    ) -> None:
        self.exchange = exchange
        self.reader = reader
        self.context = prompt.context  # All that the model has been shown.
        self.links = Links.of(self.context, prompt.other_texts)
        self.was_used = False
        self.summary = ""  # What to say if the model says nothing.
        self.notes: list[str] = []  # What code adds to the answer, whatever the model says.
        self._prompt = prompt
        self._tokens_left = tokens  # For all the memories that tools show.
        self._rejected_turns = rejected_turns
        self._tools = {tool.name: (tool, parts) for tool, parts in tools if tool.offered(parts, exchange)}
        self.offered = [tool.declaration for tool, _ in self._tools.values()]
        self.names = [tool.name for tool, _ in tools]

    @property
    def may_be_steered(self) -> bool:
        """Return whether the model has read a file or other people's words, in its prompt or in a search since."""
        return self._prompt.has_files or steering.holds_others_words(self.context)

    def with_links(self, answer: str) -> str:
        """Return an answer, or its start, with its citations linked and no link that nobody gave."""
        return self.links.guarded(self._prompt.transcript.with_links(answer))

    async def run(self, call: ToolCall) -> str | Reply:
        """Return a call's result for the model, which is an error that it can act on if the call failed."""
        self.was_used = True
        if call.name not in self._tools:
            return f"{ERROR}there is no such tool. Answer without it."
        tool, parts = self._tools[call.name]
        given = {name: value for name, value in arguments_of(call).items() if value is not None}
        try:
            arguments = tool.arguments.model_validate(given)
        except ValidationError as invalid:
            return ERROR + "; ".join(f"{error['loc'][0]}: {error['msg']}" for error in invalid.errors())
        try:
            return await tool.run(parts, self, arguments)
        except RefusalError as refusal:
            return f"{ERROR}{refusal}"
        except Exception as error:
            log.error("The tool %s failed: %s", tool.name, describe(error))
            return f"{ERROR}the tool failed. Answer without it, and say so."

    async def show(self, found: Sequence[Memory]) -> tuple[str, int]:
        """Return the first of these memories that fit as lines for the model, and how many did not fit.

        This is the one way for a tool to show a memory, since it puts them in the reply's receipt.
        """
        transcript, context = self._prompt.transcript, self.context
        found = [m for m in found if m.id != context.message.id and m.id not in self._rejected_turns]
        fitted, tokens = [], self._tokens_left * 2 // 3
        for memory in found:
            if (tokens := tokens - transcript.cost(memory)) < 0:
                break
            fitted.append(memory)
        transcript.times_told.update(await self.reader.times_told(fitted))
        transcript.facts.update(memory.id for memory in fitted)
        self._tokens_left -= sum(map(transcript.cost, fitted))
        self.context = replace(context, recalled=[*context.recalled, *fitted])
        self.links = Links.of(self.context, self._prompt.other_texts)
        return transcript.by_date(fitted), len(found) - len(fitted)


def arguments_of(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}
