"""The chat model, behind any OpenAI-compatible endpoint."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from bot.llm.thoughts import without_thoughts
from bot.llm.tokens import estimate_tokens
from bot.settings import Settings
from bot.text.redaction import clean
from memory.errors import OutageError

log = logging.getLogger(__name__)

ChatMessage = dict[str, Any]

IMAGE_TOKENS = 1000
MAX_CHARACTERS = 200_000  # Of one answer with its thoughts. A model in a loop never stops by itself.


class ModelError(Exception):
    """A failed call. Its message completes "Sorry, ...", and quotes neither the prompt nor the provider."""


class ModelOutageError(ModelError, OutageError):
    """A failed call for which the request was not at fault."""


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
    reported_tokens: int | None = None
    prompt_estimate: int = 0
    skipped_images: bool = False
    thinks_unopened: bool = False  # This model has begun with thoughts before, with no tag to say so.

    @property
    def tokens(self) -> int:
        return self.reported_tokens or self.prompt_estimate + estimate_tokens("".join(self.pieces))

    @property
    def draft(self) -> str:
        return "" if self.thinks_unopened and "</think" not in "".join(self.pieces) else self.text

    @property
    def text(self) -> str:
        return clean(without_thoughts("".join(self.pieces)))

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in (None, "length", "content_filter")

    def add(self, chunk: ChatCompletionChunk) -> None:
        self.reported_tokens = _reported(chunk.usage) or self.reported_tokens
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
        self._refused: set[str] = set()
        self._formats_refused = 0
        self._thinks_unopened = False

    async def answer(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[object] = (),
        images: Sequence[str] = (),
        on_growth: Callable[[Completion], None] = lambda _: None,
    ) -> Completion:
        """Return a streamed answer, which may be cut off or empty. Images go with the last message."""
        completion = Completion(
            prompt_estimate=_estimate([messages, tools]) + IMAGE_TOKENS * len(images),
            thinks_unopened=self._thinks_unopened,
        )
        try:
            async with (
                self._calling(),
                await self._open_stream(messages, tools, images, completion) as stream,
            ):
                async for chunk in stream:
                    completion.add(chunk)
                    on_growth(completion)
                    if completion.size > MAX_CHARACTERS:
                        break
        except ModelError:
            if not completion.text:
                raise
        before, closing, _ = "".join(completion.pieces).partition("</think")
        self._thinks_unopened = bool(closing) and "<think" not in before
        return completion

    async def complete(self, messages: Any, schema: Mapping[str, object] | None = None) -> Completion:
        """Return a whole answer, which may be empty. A schema is only asked for, so validate what comes."""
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
                [(choice.message.content or "")[:MAX_CHARACTERS]],
                finish_reason=choice.finish_reason,
                reported_tokens=_reported(answer.usage),
                prompt_estimate=_estimate(messages),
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
            at_fault = isinstance(error, openai.APIStatusError) and error.status_code in (400, 413, 422)
            raise (ModelError if at_fault else ModelOutageError)(reason) from None

    async def _open_stream(
        self, messages: Any, tools: Any, images: Sequence[str], completion: Completion
    ) -> Any:
        """Ask for all that is wanted, and drop one thing after another while the server refuses."""
        wanted = {"image": images, "tool": tools, "stream_options": True}
        asked = [name for name, value in wanted.items() if value and name not in self._refused]
        dropped = None
        while True:
            try:
                stream = await self._client.chat.completions.create(
                    model=self.name,
                    messages=_with_images(messages, images) if "image" in asked else messages,
                    stream=True,
                    tools=tools if "tool" in asked else openai.omit,
                    stream_options={"include_usage": True} if "stream_options" in asked else openai.omit,
                )
            except openai.APIStatusError as error:
                if not (asked and _refuses(error, *asked)):
                    raise
                dropped = next((name for name in asked if name in error.message.lower()), asked[0])
                asked.remove(dropped)
                continue
            # Only the last was surely at fault. An image may be refused for being a bad one.
            if dropped and dropped != "image":
                self._refused.add(dropped)
            completion.skipped_images = bool(images) and "image" not in asked
            return stream


def _with_images(messages: Sequence[ChatMessage], images: Sequence[str]) -> Any:
    pictures = [{"type": "image_url", "image_url": {"url": image}} for image in images]
    return [
        *messages[:-1],
        {"role": "user", "content": [{"type": "text", "text": messages[-1]["content"]}, *pictures]},
    ]


def _estimate(prompt: object) -> int:
    return estimate_tokens(json.dumps(prompt, ensure_ascii=False))


def _reported(usage: Any) -> int | None:
    counts = [getattr(usage, name, None) for name in ("total_tokens", "prompt_tokens", "completion_tokens")]
    total, prompt, completion = (
        count if isinstance(count, int) and 0 < count < 10**9 else 0 for count in counts
    )
    return max(total, prompt + completion) or None


def _refuses(error: openai.APIStatusError, *naming: str) -> bool:
    """Return whether the request itself may be at fault. Some servers say so with a 404 or a 500."""
    return error.status_code in (400, 422) or any(word in error.message.lower() for word in naming)


def connect(settings: Settings) -> openai.AsyncOpenAI:
    """Return the one client that all calls share."""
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
