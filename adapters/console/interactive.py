"""`confidant chat`: a DM with the bot, typed or piped."""

import re
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text

from adapters.console import stdin
from adapters.console.session import Line, Session
from bot.core import Core
from bot.events import Reply

with suppress(ImportError):  # Windows has none.
    import readline  # noqa: F401  Importing it gives input() line editing and history.

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GOODBYES = ("/quit", "/exit")


async def serve(core: Core, user: str) -> None:
    console, session = Console(highlight=False), Session(core)
    if sys.stdin.isatty():
        console.print("Confidant. /memory help lists the commands, and Ctrl+D leaves.", style="dim")
    buttons_showing = False
    async for text in stdin.each(_typed) if sys.stdin.isatty() else _piped():
        if text.lower() in _GOODBYES:
            return
        if not text:
            continue
        pressed = buttons_showing and session.button(user, text.strip("[]"))
        reply = (
            await session.send(
                Line(user=user, press=pressed.label) if pressed else Line(user=user, text=text)
            )
        ).reply
        if reply:
            _show(console, reply)
        buttons_showing = bool(reply and reply.buttons)


def _typed() -> str | None:
    try:
        return input("> ").strip()
    except EOFError:
        print()
        return None


async def _piped() -> AsyncIterator[str]:
    async for line in stdin.lines():
        try:
            yield stdin.as_text(line)
        except ValueError as error:
            print(error, file=sys.stderr)


def _show(console: Console, reply: Reply) -> None:
    text = _CONTROLS.sub("", reply.as_text)  # Nobody's words may steer the terminal.
    if reply.markdown and console.is_terminal:
        console.print(Markdown(text, hyperlinks=False))
    else:
        console.print(Text(text), soft_wrap=True)
    if reply.buttons:
        labels = " ".join(f"[{button.label}]" for button in reply.buttons)
        console.print(
            Text.assemble((labels, "bold cyan"), (" (type one to choose it)", "dim")), soft_wrap=True
        )
    console.print()
