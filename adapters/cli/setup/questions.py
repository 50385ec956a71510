"""Asks for settings, on a terminal or through a pipe, and holds the answers until they are written."""

import getpass
import sys
from collections.abc import Callable, Sequence

from adapters.cli.setup import env_file, validation
from adapters.console import stdin
from adapters.console.escapes import without_controls
from bot.settings import Settings
from memory.errors import SetupError

UNSET = "-"


def say(text: str = "") -> None:
    print(without_controls(text), flush=True)


class Questions:
    def __init__(self, values: dict[str, str]) -> None:
        self._before = values
        self.answers: dict[str, str] = {}

    @property
    def values(self) -> dict[str, str]:
        return self._before | self.answers

    @property
    def settings(self) -> Settings:
        return validation.validate_each(self.values)[0]

    @property
    def problems(self) -> dict[str, str]:
        return validation.validate_each(self.values)[1]

    def ask(self, name: str, label: str, check: Callable[[str], None] = lambda _: None) -> None:
        """Ask until the answer is valid or empty. `check` raises SetupError to reject one."""
        if problem := self.problems.get(name):
            say(f"  {problem}.")
        while answer := self._answer(name, label):
            if answer == UNSET:
                self.answers[name] = ""
                return
            try:
                self._validate(name, answer)
                check(answer)
            except SetupError as error:
                say(f"  {error}")
            else:
                self.answers[name] = answer
                return
        if kept := self.values.get(name):
            try:
                check(kept)
            except SetupError as error:
                say(f"  Kept, but it does not work. {error}")

    def choose(self, label: str, choices: Sequence[str], current: str) -> str:
        """Ask until the answer is one of `choices`, of which the first is the default."""
        while True:
            try:
                answer = _read(f"{label} [{current}]: ", secret=False) or current
            except EOFError:
                if sys.stdin.isatty():
                    raise
                return current  # A script need not answer a choice.
            except ValueError as error:
                say(f"  {error}")
                continue
            if answer in (*choices, UNSET):
                return choices[0] if answer == UNSET else answer
            say(f"  Type {' or '.join(choices)}.")

    def _validate(self, name: str, answer: str) -> None:
        if not env_file.can_hold(answer):
            raise SetupError("Type the value alone, with no quotes, comment, ${variable} or control keys.")
        if problem := validation.validate_each(self.values | {name: answer})[1].get(name):
            raise SetupError(f"{problem}.")

    def _answer(self, name: str, label: str) -> str:
        secret, current = name in validation.SECRETS, self.values.get(name)
        shown = "set" if secret or "://" in (current or "") else current  # An address can hold a password.
        prompt = without_controls(f"{label} [{shown}]: " if current else f"{label}: ")
        while True:
            try:
                return _without_quotes(_read(prompt, secret=secret))
            except ValueError as error:
                say(f"  {error}")


def _read(prompt: str, *, secret: bool) -> str:
    if sys.stdin.isatty():
        return (getpass.getpass(prompt) if secret else input(prompt)).strip()
    say(prompt)
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return stdin.as_text(line)


def _without_quotes(answer: str) -> str:
    quoted = len(answer) > 2 and answer[0] == answer[-1] and answer[0] in "'\""
    return answer[1:-1].strip() if quoted else answer
