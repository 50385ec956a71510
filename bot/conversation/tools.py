"""The reply model's tools. Whose memory they touch, and with what audience, is set here and never by the model."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import datetime, time
from typing import Any, NamedTuple

from bot.conversation import periods, steering
from bot.conversation.links import Links
from bot.conversation.prompt import Prompt
from bot.errors import RefusalError
from bot.events import Message
from bot.learning.proposals import FACT_SCHEMA, Proposal
from bot.llm.completion import ToolCall
from bot.reminders import confirmation, scheduling
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from bot.text.translation import tr
from memory.errors import describe
from memory.kinds.reminders import Reminder
from memory.recall.reader import Reader
from memory.records import Fact, Memory, Span
from memory.words import last_question

log = logging.getLogger(__name__)

ERROR = "Error: "
SEARCH_RESULTS = 15
Arguments = Mapping[str, Any]


class ForgetRequestedError(Exception):
    """The model took the message for a request to forget, so the confirmation takes the place of its answer."""

    def __init__(self, words: str, *, everything: bool) -> None:
        self.words, self.everything = words, everything


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    required: tuple[str, ...]
    run: Callable[["Toolbox", Arguments], Awaitable[str]]

    @property
    def declaration(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": self.parameters, "required": list(self.required)}
        return {
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": parameters},
        }


class Toolbox:
    """The tools of one answer, and what came of them."""

    def __init__(
        self,
        services: Services,
        request: Request,
        reader: Reader,
        prompt: Prompt,
        new_reminders: list[Reminder],
    ) -> None:
        self._services = services
        self._request = request
        self._reader = reader
        self._prompt = prompt
        self._new_reminders = (
            new_reminders  # The caller's, since they must be shown even if this answer fails.
        )
        self.context = prompt.context  # All that the model has been shown.
        self.transcript = prompt.transcript
        self._links = Links.of(self.context, prompt.other_texts)
        self._tokens_left = services.settings.prompt_tokens // 2  # For all that its searches find.
        self.was_used = False
        self.summary = ""  # What to say if the model says nothing.
        self.notes: list[str] = []  # What code adds to the answer, whatever the model says.
        may_save = services.settings.learns_in_the_moment and prompt.context.message.id
        left_out = [] if may_save else ["save_fact"]
        if not isinstance(request.event, Message):  # A command's question is the bot's own.
            left_out += ["offer_to_forget", "set_reminder"]
        self._tools = {tool.name: tool for tool in TOOLS if tool.name not in left_out}
        self.offered = [tool.declaration for tool in self._tools.values()]
        self.names = [tool.name for tool in TOOLS]

    @property
    def may_be_steered(self) -> bool:
        """Return whether the model has read a file or other people's words, in its prompt or in a search since."""
        return self._prompt.has_files or steering.holds_others_words(self.context)

    def with_links(self, answer: str) -> str:
        """Return an answer, or its start, with its citations linked and no link that nobody gave."""
        return self._links.guarded(self.transcript.with_links(answer))

    async def run(self, call: ToolCall) -> str:
        """Return a call's result for the model, which is an error that it can act on if the call failed."""
        self.was_used = True
        if not (tool := self._tools.get(call.name)):
            return f"{ERROR}there is no such tool. Answer without it."
        arguments = arguments_of(call)
        try:
            if not all(isinstance(arguments.get(name), str) for name in tool.required):
                raise RefusalError(f"Give a JSON object with text for {' and '.join(tool.required)}.")
            return await tool.run(self, arguments)
        except ForgetRequestedError:
            raise
        except RefusalError as refusal:
            return f"{ERROR}{refusal}"
        except Exception as error:
            log.error("The tool %s failed: %s", tool.name, describe(error))
            return f"{ERROR}the tool failed. Answer without it, and say so."

    async def _save_fact(self, arguments: Arguments) -> str:
        learner, context = self._services.learner, self.context
        shown = [memory for memory in context.memories if isinstance(memory, Fact) and not memory.replaced_at]
        request, proposal = self._request, Proposal.model_validate(arguments)
        asked = next((turn.text for turn in context.recent[-1:] if not turn.owner), "")
        for turn in reversed(context.unanswered):
            if self.may_be_steered:
                found = await learner.in_own_words(request.person, turn, proposal)
            else:
                found = await learner.verified(
                    request.person,
                    turn,
                    proposal,
                    known=shown,
                    asked=last_question(asked),
                    timezone=request.timezone,
                )
            if found and await learner.keep(request.person, turn, [found]):
                self.summary = self.summary or tr("Noted.")
                return (
                    "Saved in their own words. No older fact was changed."
                    if self.may_be_steered
                    else "Saved."
                )
        self.summary = tr("I could not save that. /remember can.")
        raise RefusalError("Not saved. Tell them that /remember can save it.")

    async def _search_memory(self, arguments: Arguments) -> str:
        request, context, query = self._request, self.context, clean(str(arguments.get("query") or ""))
        since, until = self._moment(arguments, "since", time.min), self._moment(arguments, "until", time.max)
        found: list[Memory]
        if query:
            span = Span(since or periods.BEGINNING, until or request.event.at) if since or until else None
            found = await self._services.recall.search(self._reader, query, request.now, SEARCH_RESULTS, span)
        else:
            found = list(reversed((await periods.read(request, self._reader, since, until)).lines))
        found = [m for m in found if m.id != context.message.id and m.id not in self._services.rejected_turns]
        fitted, tokens = [], self._tokens_left * 2 // 3
        for memory in found:
            if (tokens := tokens - self.transcript.cost(memory)) < 0:
                break
            fitted.append(memory)
        self.transcript.times_told.update(await self._reader.times_told(fitted))
        self.transcript.facts.update(memory.id for memory in fitted)
        self._tokens_left -= sum(map(self.transcript.cost, fitted))
        self.context = replace(context, recalled=[*context.recalled, *fitted])
        self._links = Links.of(self.context, self._prompt.other_texts)
        more = [
            f"{len(found) - len(fitted)} more did not fit. Say so, and that /memory catchup reads a whole period."
        ]
        return "\n".join(
            [self.transcript.by_date(fitted) or "Nothing found.", *(more if fitted != found else [])]
        )

    async def _offer_to_forget(self, arguments: Arguments) -> str:
        words = " ".join(value for value in arguments.values() if isinstance(value, str))
        raise ForgetRequestedError(clean(words), everything=arguments.get("everything") is True)

    async def _set_reminder(self, arguments: Arguments) -> str:
        request, when = self._request, arguments["when"].strip()
        try:
            due = datetime.fromisoformat(when) if ":" in when else None
        except ValueError:
            due = None
        if due is None:
            due, rest = await scheduling.read_time(request, when)
            if rest:
                raise RefusalError("Write when as YYYY-MM-DDTHH:MM, or ask them for the time.")
        due = due if due.tzinfo else due.replace(tzinfo=request.timezone)
        # It is sent as plain text, in which an address cannot be shown as code.
        if not self._links.given.cover(arguments["text"]):
            raise RefusalError("The text has an address or a file name that nobody gave. Leave that out.")
        reminder = await scheduling.schedule(
            self._services.database, request, due, arguments["text"], self.context.message.id
        )
        if all(reminder.id != other.id for other in self._new_reminders):
            self._new_reminders.append(reminder)
        if (note := confirmation.of_time(request, reminder)) not in self.notes:
            self.notes.append(note)
        self.summary = self.summary or tr("Noted.")
        return f"{note} They are shown its text in private, so do not repeat it."

    def _moment(self, arguments: Arguments, name: str, of_day: time) -> datetime | None:
        if not (written := arguments.get(name)):
            return None
        try:
            moment = datetime.fromisoformat(written)
        except (TypeError, ValueError):
            raise RefusalError(f"Write {name} as YYYY-MM-DD, or leave it out.") from None
        moment = datetime.combine(moment, of_day) if len(written) <= len("YYYY-MM-DD") else moment
        return max(
            moment if moment.tzinfo else moment.replace(tzinfo=self._request.timezone), periods.BEGINNING
        )


def arguments_of(call: ToolCall) -> Arguments:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


TOOLS = (
    Tool(
        "save_fact",
        "Save or update a lasting fact about the person you are answering, when their last message asks you to "
        "remember it or corrects what you know.",
        {
            name: FACT_SCHEMA["properties"][name]
            for name in ("quote", "text", "kind", "replaces", "starts", "ends")
        },
        ("quote", "text"),
        Toolbox._save_fact,
    ),
    Tool(
        "search_memory",
        "Search earlier messages and facts, when the memories shown are not enough. With an empty query, it gives "
        "all that was said here in the period.",
        {
            "query": {"type": "string"},
            "since": {"type": "string", "description": "YYYY-MM-DD, optional"},
            "until": {"type": "string", "description": "YYYY-MM-DD, optional"},
        },
        (),
        Toolbox._search_memory,
    ),
    Tool(
        "offer_to_forget",
        "Call this when the person asks you to forget or erase something about them. It shows them a confirmation.",
        {
            "words": {
                "type": "string",
                "description": "Key words of what to forget, as they said it. Empty for their last message.",
            },
            "everything": {"type": "boolean"},
        },
        (),
        Toolbox._offer_to_forget,
    ),
    Tool(
        "set_reminder",
        "Send the person a private reminder later, when they ask for one. If the time is unclear, ask first.",
        {
            "when": {"type": "string", "description": "YYYY-MM-DDTHH:MM, in their time zone"},
            "text": {"type": "string"},
        },
        ("when", "text"),
        Toolbox._set_reminder,
    ),
)
