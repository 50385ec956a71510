"""The chat model, behind any OpenAI-compatible endpoint."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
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
class Completion:
    pieces: list[str] = field(default_factory=list)
    size: int = 0
    finish_reason: str | None = None

    @property
    def text(self) -> str:
        return clean(without_thoughts("".join(self.pieces)))

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in (None, "length", "content_filter")

    def add(self, chunk: ChatCompletionChunk) -> None:
        for choice in chunk.choices or []:
            self.finish_reason = choice.finish_reason or self.finish_reason
            if choice.delta and isinstance(piece := choice.delta.content or choice.delta.refusal, str):
                self.pieces.append(piece)
                self.size += len(piece)


class ChatModel:
    def __init__(self, client: openai.AsyncOpenAI, name: str, deadline: float) -> None:
        self._client = client
        self.name = name
        self._deadline = deadline

    async def answer(self, messages: Sequence[ChatMessage]) -> Completion:
        """An answer with some text in it, though perhaps cut off."""
        completion = Completion()
        try:
            async with asyncio.timeout(self._deadline):
                await self._stream(messages, completion)
        # The client does not validate a reply, so junk can raise nearly anything.
        except Exception as error:
            reason = _reason(error)
            log.warning("The model call failed (%s): %s.", type(error).__name__, reason)
            if not completion.text:
                raise ModelError(reason) from None
        if not completion.text:
            log.warning("The model returned no text.")
            raise ModelError("the model returned no answer")
        return completion

    async def _stream(self, messages: Any, completion: Completion) -> None:
        async with await self._client.chat.completions.create(
            model=self.name, messages=messages, stream=True
        ) as stream:
            async for chunk in stream:
                completion.add(chunk)
                if completion.size > MAX_CHARACTERS:
                    return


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
