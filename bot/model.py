"""The chat model, behind any OpenAI-compatible endpoint."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from bot.cleaning import clean
from bot.settings import Settings
from bot.thoughts import without_thoughts

log = logging.getLogger(__name__)

ChatMessage = dict[str, Any]

MAX_CHARACTERS = 200_000  # Of one answer with its thoughts. A model in a loop never stops by itself.


class ModelError(Exception):
    """The message completes "Sorry, ...", and quotes neither the prompt nor the provider."""


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)  # Such as a signature that the provider wants back.


@dataclass
class Completion:
    pieces: list[str] = field(default_factory=list)
    size: int = 0
    finish_reason: str | None = None
    calls: dict[int, ToolCall] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return clean(without_thoughts("".join(self.pieces)))

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in (None, "length", "content_filter")

    def add(self, chunk: ChatCompletionChunk) -> None:
        for choice in chunk.choices or []:
            self.finish_reason = choice.finish_reason or self.finish_reason
            if not choice.delta:
                continue
            if isinstance(piece := choice.delta.content or choice.delta.refusal, str):
                self.pieces.append(piece)
                self.size += len(piece)
            for part in choice.delta.tool_calls or []:
                call = self.calls.setdefault(
                    len(self.calls) if part.index is None else part.index, ToolCall()
                )
                call.id = part.id or call.id
                call.extra |= part.model_extra or {}
                if part.function:
                    call.name += part.function.name or ""
                    call.arguments += part.function.arguments or ""
                    self.size += len(part.function.arguments or " ")


class ChatModel:
    def __init__(self, client: openai.AsyncOpenAI, name: str, deadline: float) -> None:
        self._client = client
        self.name = name
        self._deadline = deadline
        # What this server has refused, and then managed without.
        self._takes_tools = True
        self._formats_refused = 0

    async def answer(self, messages: Sequence[ChatMessage], tools: Sequence[object] = ()) -> Completion:
        """A streamed answer with some text or a tool call in it, though perhaps cut off."""
        completion = Completion()
        try:
            async with self._calling():
                await self._stream(messages, tools, completion)
        except ModelError:
            if not completion.text:
                raise
        if not (completion.text or completion.calls):
            log.warning("The model returned no text.")
            raise ModelError("the model returned no answer")
        return completion

    async def complete(self, messages: Any, schema: Mapping[str, object] | None = None) -> Completion:
        """A whole answer, which may be empty. A schema is only asked for, so validate what comes."""
        strict = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        formats: list[Any] = [strict, {"type": "json_object"}, openai.omit] if schema else [openai.omit]
        step = self._formats_refused if schema else 0
        async with self._calling():
            while True:
                try:
                    answer = await self._client.chat.completions.create(
                        model=self.name, messages=messages, response_format=formats[step]
                    )
                    break
                except openai.APIStatusError as error:
                    if (step := step + 1) == len(formats) or not _refuses(error, "format", "schema"):
                        raise
            self._formats_refused = max(self._formats_refused, step)
            choice = answer.choices[0]
            return Completion(
                [(choice.message.content or "")[:MAX_CHARACTERS]], finish_reason=choice.finish_reason
            )

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._deadline):
                yield
        # The client does not validate a reply, so junk can raise nearly anything.
        except Exception as error:
            reason = _reason(error)
            log.warning("The model call failed (%s): %s.", type(error).__name__, reason)
            raise ModelError(reason) from None

    async def _stream(self, messages: Any, tools: Any, completion: Completion) -> None:
        create = partial(
            self._client.chat.completions.create, model=self.name, messages=messages, stream=True
        )
        tools = tools if self._takes_tools else ()
        try:
            stream: Any = await create(tools=tools or openai.omit)
        except openai.APIStatusError as error:
            if not (tools and _refuses(error, "tool")):
                raise
            stream = await create()
            self._takes_tools = False
        async with stream:
            async for chunk in stream:
                completion.add(chunk)
                if completion.size > MAX_CHARACTERS:
                    return


def _refuses(error: openai.APIStatusError, *naming: str) -> bool:
    """Whether the request itself may be at fault. Some servers say so with a 404 or a 500."""
    return error.status_code in (400, 422) or any(word in error.message.lower() for word in naming)


def connect(settings: Settings) -> openai.AsyncOpenAI:
    """The one client that all calls share."""
    # A local server needs no key, but the client insists on one.
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
    return openai.AsyncOpenAI(api_key=key, base_url=settings.openai_base_url or "https://api.openai.com/v1")


def _reason(error: Exception) -> str:
    match error:
        case TimeoutError() | openai.APITimeoutError():
            return "the model took too long"
        case openai.APIStatusError() if error.status_code == 402 or "insufficient_quota" in (
            error.type,
            error.code,
        ):
            return "the model's account is out of credit, which an admin must top up"
        case openai.AuthenticationError() | openai.PermissionDeniedError():
            return "the model's provider rejected OPENAI_API_KEY, which an admin must correct"
        case openai.NotFoundError():
            return (
                "the provider has no such model, so an admin must check CONFIDANT_MODEL and OPENAI_BASE_URL"
            )
        case openai.RateLimitError():
            return "the model is busy"
        case openai.APIConnectionError():
            return "the model cannot be reached"
        case openai.APIStatusError():
            return f"the model answered with error {error.status_code}"
    return "the model's answer could not be read"
