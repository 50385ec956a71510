"""The reply model's tools. Whose memory they touch, and with what audience, is set here and never by the model."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from bot.conversation.context import Context
from bot.errors import RefusalError
from bot.learning.proposals import FACT_SCHEMA, Proposal
from bot.llm.completion import ToolCall
from bot.request import Request
from bot.services import Services
from memory.errors import describe
from memory.recall.reader import Reader
from memory.records import Fact

log = logging.getLogger(__name__)

ERROR = "Error: "
Arguments = Mapping[str, Any]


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

    def __init__(self, services: Services, request: Request, reader: Reader, context: Context) -> None:
        self._services = services
        self._request = request
        self._reader = reader
        self.context = context  # All that the model has been shown.
        self.was_used = False
        self.summary = ""  # What to say if the model says nothing.
        may_save = services.settings.learns_in_the_moment and context.message.id
        self._tools = {tool.name: tool for tool in TOOLS if may_save or tool.name != "save_fact"}
        self.offered = [tool.declaration for tool in self._tools.values()]
        self.names = [tool.name for tool in TOOLS]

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
        except RefusalError as refusal:
            return f"{ERROR}{refusal}"
        except Exception as error:
            log.error("The tool %s failed: %s", tool.name, describe(error))
            return f"{ERROR}the tool failed. Answer without it, and say so."

    async def _save_fact(self, arguments: Arguments) -> str:
        learner, context = self._services.learner, self.context
        shown = [memory for memory in context.memories if isinstance(memory, Fact) and not memory.replaced_at]
        verified = await learner.verify(Proposal.model_validate(arguments), context.unanswered, shown)
        if verified and await learner.keep(self._request.person, verified[0], [verified[1]]):
            self.summary = self.summary or "Noted."
            return "Saved."
        self.summary = "I could not save that. /remember can."
        raise RefusalError("Not saved. Tell them that /remember can save it.")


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
        {name: FACT_SCHEMA["properties"][name] for name in ("quote", "text", "kind", "replaces")},
        ("quote", "text"),
        Toolbox._save_fact,
    ),
)
