"""Lays out a reply's prompt inside a token budget. All that it is given has passed the audience rule."""

import json
from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import TypeVar

from bot.conversation.attachments import Files
from bot.conversation.context import Context
from bot.llm import prompts
from bot.llm.completion import ChatMessage
from bot.llm.tokens import clip, estimate_tokens
from bot.request import Request
from bot.settings import Settings
from bot.text.wording import one_line
from memory.records import Fact, Memory, Summary

M = TypeVar("M", bound=Memory)

MEMORY_TOKENS = 700  # The most that one earlier message or memory may take: enough for any fact in English.
LINE_TOKENS = 25  # A line's date, speaker and punctuation.
CLIPPED = "I had room for only the start and the end of a long file."


def build(settings: Settings, request: Request, context: Context, files: Files, tokens: int) -> "Prompt":
    return Prompt(
        context, files, persona=persona_for(settings, request), timezone=request.timezone, tokens=tokens
    )


def persona_for(settings: Settings, request: Request) -> str:
    return request.state.persona or settings.persona or prompts.PERSONA


class Prompt:
    """The messages for the model, trimmed to `tokens`."""

    def __init__(
        self, context: Context, files: Files, *, persona: str, timezone: tzinfo, tokens: int
    ) -> None:
        self.images = files.images
        self._timezone = timezone
        self._prefix = f"{clip(persona, tokens // 4)}\n\n{prompts.REPLY}"
        self._left = tokens - estimate_tokens(self._prefix) - 8 * LINE_TOKENS
        self._question = clip(context.message.text, self._left // 2)
        self._left -= estimate_tokens(self._question)
        share = self._left * 2 // 3 // max(len(files.texts) + len(context.quotations), 1)
        clipped = any(clip(text, share) != text for _, text in files.texts)
        self.notes = (
            [*files.notes, CLIPPED] if clipped else files.notes
        )  # For the person, on what was left out.
        self._files = [
            f"(The next message has the file {_as_json(name)}: {_as_json(clip(text, share))})"
            for name, text in files.texts
        ]
        self._files += [
            f"(The next message points at quoted words of {_as_json(one_line(one.author, 40) or 'another')}: "
            f"{_as_json(clip(one.text, share))})"
            for one in context.quotations
        ]
        self._left -= sum(map(estimate_tokens, self._files))
        self._longest = min(MEMORY_TOKENS, self._left // 5)
        self._paid: set[int] = set()
        parent = self._fit([context.parent] if context.parent else [], share=0.5)
        profile = self._fit(context.profile, share=0.35)
        recalled = self._fit(context.recalled, share=0.6)
        recent = self._fit(reversed(context.recent), share=0.8)[::-1]
        surroundings = self._fit(context.surroundings, share=1)
        # What fitted, which is what the receipt must list.
        self.context = Context(
            message=context.message,
            profile=profile,
            recalled=recalled,
            surroundings=surroundings,
            mood=context.mood,
            quotations=context.quotations,
            recent=recent,
            parent=next(iter(parent), None),
        )

    def _fit(self, memories: Iterable[M], share: float) -> list[M]:
        """Return the first memories that fit in this share of the tokens that are left."""
        floor, fitted = self._left * (1 - share), []
        for memory in memories:
            cost = estimate_tokens(self._quoted(memory)) + LINE_TOKENS
            if memory.id not in self._paid:
                if self._left - cost < floor:
                    break
                self._left -= cost
                self._paid.add(memory.id)
            fitted.append(memory)
        return fitted

    @property
    def messages(self) -> list[ChatMessage]:
        context = self.context
        lines = [
            ("user", f"{_name(t)}: {self._quoted(t)}")
            if t.owner
            else ("assistant", clip(t.text, self._longest))
            for t in context.recent
        ]
        if context.parent:
            lines.append(("user", f"(The next message replies to {self._line(context.parent)})"))
        lines += [("user", file) for file in self._files]
        lines.append(("user", f"{_name(context.message)}: {self._question}"))
        if lines[0][0] == "assistant":
            lines[0] = ("user", f"{_name(context.recent[0])}: {self._quoted(context.recent[0])}")
        # Some chat templates insist that the roles alternate, starting with the user.
        messages: list[ChatMessage] = [{"role": "system", "content": self._system()}]
        for role, line in lines:
            if messages[-1]["role"] == role:
                messages[-1]["content"] += f"\n{line}"
            else:
                messages.append({"role": role, "content": line})
        return messages

    def _system(self) -> str:
        """Return the system message. The part that never changes comes first, where providers can cache it."""
        context = self.context
        now = context.message.at.astimezone(self._timezone)
        shown = {memory.id for memory in (*context.profile, *context.recent)}
        recalled = sorted((m for m in context.memories if m.id not in shown), key=lambda m: (m.at, m.id))
        sections = [self._prefix, f"It is now {now:%A, %Y-%m-%d %H:%M} ({self._timezone})."]
        for heading, memories in (
            (f"Profile of {_name(context.message)}, whom you are answering:", context.profile),
            ("Memories that may be relevant, oldest first:", recalled),
        ):
            if memories:
                sections.append("\n".join([heading, *(f"- {self._line(memory)}" for memory in memories)]))
        return "\n\n".join([*sections, context.mood]).rstrip()

    def _line(self, memory: Memory) -> str:
        match memory:
            case Fact(replaced_at=datetime() as until):
                source = f"fact from {_name(memory)}, no longer true since {until.astimezone(self._timezone):%Y-%m-%d}"
            case Fact():
                source = f"fact from {_name(memory)}"
            case Summary():
                source = "summary of a conversation"
            case _:
                source = f"{_name(memory)} said"
        return f"{memory.at.astimezone(self._timezone):%Y-%m-%d}, {source}: {self._quoted(memory)}"

    def _quoted(self, memory: Memory) -> str:
        return _as_json(clip(memory.text, self._longest))


def _as_json(text: str) -> str:
    """Quote text, so that it cannot pass for another line or speaker."""
    return json.dumps(text, ensure_ascii=False)


def _name(memory: Memory) -> str:
    return one_line(memory.speaker, 40)
