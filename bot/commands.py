"""Finds the command that was typed, among those that the features declare, and lists them."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from bot.errors import RefusalError
from bot.events import Reply
from bot.feature import CommandSpec
from bot.request import Request
from bot.text.redaction import clean
from bot.text.translation import N_, tr

GROUPS = ("memory", "confidant")
LEAST_LIKENESS = 0.65


class CommandTable:
    def __init__(self, declared: Iterable[CommandSpec[Any]]) -> None:
        help_spec = CommandSpec("memory help", N_("List the commands."), self._help)
        self.listed = (*sorted(declared, key=lambda spec: (spec.admin, " " in spec.name)), help_spec)
        self._by_name = {spec.name: spec for spec in self.listed} | {
            "memory": help_spec,
            "help": help_spec,
            "confidant": CommandSpec("confidant", N_("List the admins' commands."), self._admin_help),
        }
        self._first_words = frozenset(f"/{name.split()[0]}" for name in self._by_name)

    def is_command(self, text: str) -> bool:
        """Return whether a message is a command, rather than something else that starts with a slash."""
        return not self._first_words.isdisjoint(text.lower().split(maxsplit=1)[:1])

    def find(self, text: str) -> tuple[CommandSpec[Any], str]:
        """Return the command that was typed, and the rest of the line."""
        line = clean(text).removeprefix("/")
        for length in (2, 1):
            words = line.split(maxsplit=length)
            name, argument = " ".join(words[:length]).lower(), "".join(words[length:])
            if name in GROUPS and argument:
                raise self._unknown(argument, name)
            if spec := self._by_name.get(name):
                if not argument and any(wanted.required for wanted in spec.arguments):
                    raise RefusalError(tr("That command needs more: {usage}", usage=spec.usage))
                return spec, argument
        raise self._unknown(line)

    def _unknown(self, line: str, group: str = "") -> RefusalError:
        """Return a refusal that names the command nearest to a line's first word, preferring this group."""
        names = sorted(self._by_name, key=lambda name: name.rpartition(" ")[0] == group)
        by_last_word = {name.split()[-1]: name for name in names}
        word = "".join(line.lower().split()[:1])[:40]
        if nearest := get_close_matches(word, by_last_word, n=1, cutoff=LEAST_LIKENESS):
            return RefusalError(
                tr("I don't know that command. Did you mean /{command}?", command=by_last_word[nearest[0]])
            )
        return RefusalError(tr("I don't know that command. /memory help lists the ones I do."))

    async def _help(self, _: object, request: Request, __: str) -> Reply:
        heading = tr("Talk to me in a DM, or mention me in a channel. Only you see my answers to these:")
        lines = [spec.help for spec in self.listed if request.event.admin or not spec.admin]
        ending = tr(
            "With a model that uses tools, you can also ask in plain words. The commands work without one."
        )
        return Reply("\n".join([heading, *lines, ending]))

    async def _admin_help(self, *_: object) -> Reply:
        return Reply("\n".join(spec.help for spec in self.listed if spec.admin))
