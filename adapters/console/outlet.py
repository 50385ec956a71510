"""Collects the answer to a line and, on a screen, shows it while it is written."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Self

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.text import Text

from adapters.common.streaming import Stream
from adapters.common.terminal import without_controls
from bot.events import Draft, Reply

INTERVAL = 0.08


class Answer:
    """Collects what the core says to one line."""

    can_whisper = True

    def __init__(self) -> None:
        self.reply: Reply | None = None
        self.reply_id: str | None = None
        self.reminders: Sequence[Reply] = ()  # They come even with no reply.

    def typing(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    def draft(self, current: Draft) -> None:
        """Ignore drafts: a script gets only the whole answer."""

    async def progress(self, text: str) -> None:
        """Ignore progress, as drafts are."""

    async def post(self, reply: Reply) -> Sequence[str]:
        self.reply, self.reply_id = reply, f"reply-{secrets.token_hex(8)}"
        return [self.reply_id]


class LiveAnswer(Answer):
    """Draws an answer as it is written, as its stream's `MessageWriter`. Leaving its `with` block clears it."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._stream = Stream(self, INTERVAL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.abandon()
        self._live.stop()

    @asynccontextmanager
    async def typing(self) -> AsyncIterator[None]:
        self._live.update(Text("…", "dim"))
        self._live.start(refresh=True)
        yield

    def draft(self, current: Draft) -> None:
        self._stream.draft(current)

    async def progress(self, text: str) -> None:
        self._live.start()
        self._live.update(Text(without_controls(text), "dim"), refresh=True)

    def parts(self, draft: str) -> list[str]:
        return [without_controls(draft)]

    async def send(self, part: str, *, first: bool) -> str:
        self._live.start()
        await self.edit("draft", part)
        return "draft"

    async def edit(self, message_id: str, part: str) -> bool:
        self._live.update(_Tail(Markdown(part, hyperlinks=False)), refresh=True)
        return True

    async def delete(self, message_id: str) -> None:
        self._live.update("", refresh=True)


class _Tail:
    """Renders only the last lines that fit, since lines off the screen cannot be redrawn."""

    def __init__(self, whole: Markdown) -> None:
        self._whole = whole

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self._whole, options, pad=False)
        yield SegmentLines(lines[-max(1, console.height - 2) :], new_lines=True)
