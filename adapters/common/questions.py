"""Asks for settings, on a terminal or through a pipe, and holds the answers until they are written."""

import asyncio
import getpass
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from adapters.common import environment, terminal
from bot.settings import Settings
from memory.errors import SetupError

T = TypeVar("T")

UNSET = "-"
QUOTES = ("''", '""', "``", "\u2018\u2019", "\u201c\u201d")  # Documents and chat apps curl them.


def say(text: str = "") -> None:
    print(terminal.without_controls(text), flush=True)


def on_terminal() -> bool:
    """Return whether a person is typing the answers, rather than a script."""
    return sys.stdin.isatty()


class Questions:
    """The settings as they were, and the answers that will change them. An empty answer unsets one."""

    def __init__(self, values: dict[str, str]) -> None:
        self._before = values
        self.answers: dict[str, str] = {}

    @property
    def values(self) -> dict[str, str]:
        return self._before | self.answers

    @property
    def settings(self) -> Settings:
        return environment.validate_each(self.values)[0]

    @property
    def problems(self) -> dict[str, str]:
        return environment.validate_each(self.values)[1]

    def ask(
        self,
        name: str,
        label: str,
        check: Callable[[str], None] = lambda _: None,
        convert: Callable[[str], str | None] = lambda typed: typed,
    ) -> None:
        """Ask until the answer is valid or empty.

        `convert` turns what was typed into the value, UNSET, or None to ask again. It and `check` raise
        SetupError to reject an answer.
        """
        if problem := self.problems.get(name):
            say(f"  {problem}.")
        while answer := self._read_setting(name, label):
            try:
                value = answer if answer == UNSET else convert(answer)
                if value == UNSET:
                    self.answers[name] = ""
                    return
                if value:
                    self.set(name, value, check)
                    return
            except SetupError as error:
                say(f"  {error}")
        if kept := self.values.get(name):
            try:
                check(kept)
            except SetupError as error:
                say(f"  Kept, but it does not work. {error}")

    def set(self, name: str, value: str, check: Callable[[str], None] = lambda _: None) -> None:
        """Take a value as the answer, or raise SetupError with what is wrong with it."""
        if not environment.can_hold(value):
            raise SetupError("Type the value alone, with no quotes, comment, ${variable} or control keys.")
        if name in environment.SECRETS and not value.isascii():
            raise SetupError(
                "That has a character that no key has, such as … or •: copy the whole key again."
            )
        if problem := environment.validate_each(self.values | {name: value})[1].get(name):
            raise SetupError(f"{problem}.")
        check(value)
        self.answers[name] = value

    def check_online(self, call: Coroutine[Any, Any, T], address_setting: str) -> T | None:
        """Return a call's result, or None if it cannot be made, so that setup works offline."""
        if problem := self.problems.get(address_setting):
            call.close()
            say(f"  Kept without a check. {problem}.")
            return None
        try:
            return asyncio.run(call)
        except ConnectionError as error:
            say(f"  Kept without a check. {error}")
            return None

    def read(self, prompt: str, *, secret: bool = False) -> str:
        """Return one answer, without the spaces and quotes round it."""
        while True:
            try:
                return _without_quotes(_read_line(terminal.without_controls(prompt), secret=secret))
            except ValueError as error:
                say(f"  {error}")

    def _read_setting(self, name: str, label: str) -> str:
        secret, current = name in environment.SECRETS, self.values.get(name)
        shown = "set" if secret or "://" in (current or "") else current  # An address can hold a password.
        answer = self.read(f"{label} [{shown}]: " if current else f"{label}: ", secret=secret)
        # People paste a whole line of another .env.
        return _without_quotes(answer.removeprefix(f"export {name}=").removeprefix(f"{name}="))


def _read_line(prompt: str, *, secret: bool) -> str:
    if on_terminal():
        return (getpass.getpass(prompt) if secret else input(prompt)).strip()
    say(prompt)
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return terminal.as_text(line)


def _without_quotes(answer: str) -> str:
    quoted = len(answer) > 2 and answer[0] + answer[-1] in QUOTES
    return answer[1:-1].strip() if quoted else answer
