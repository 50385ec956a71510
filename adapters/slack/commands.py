"""Declares the core's commands as slash commands, with a prefix of which the core knows nothing."""

import re
from dataclasses import dataclass, replace
from typing import Any

from bot.core import COMMANDS, is_command
from bot.events import Reply
from bot.text.translation import tr

# Slack has no subcommands, so it knows only each command's first word.
NAMES = list(dict.fromkeys(f"/{spec.name.split()[0]}" for spec in COMMANDS))
# ASCII, because Japanese and Chinese put no space round a command.
_COMMAND = re.compile(rf"(?<![\w/])(?:{'|'.join(NAMES)})\b", re.ASCII)


def prefixed(command: str, prefix: str) -> str:
    return f"/{prefix}{command.removeprefix('/')}"


def declarations(prefix: str) -> list[dict[str, Any]]:
    """Return the manifest's slash commands."""
    return [_declaration(name, prefix) for name in NAMES]


def _declaration(name: str, prefix: str) -> dict[str, Any]:
    specs = [spec for spec in COMMANDS if f"/{spec.name.split()[0]}" == name]
    of_group = tr("The {command} commands, answered only to you", command=prefixed(name, prefix))
    description = tr(specs[0].description) if len(specs) == 1 else of_group
    hint = " | ".join(filter(None, (spec.usage.removeprefix(name).strip() for spec in specs)))
    declared = {"command": prefixed(name, prefix), "description": description, "should_escape": True}
    return declared | {"usage_hint": hint} if hint else declared


@dataclass(frozen=True)
class CommandPrefix:
    text: str

    def remove_from(self, line: str) -> str:
        """Return a command without its prefix, and any other text unchanged."""
        plain = "/" + line[len(self.text) + 1 :]
        return plain if line.lower().startswith(f"/{self.text}") and is_command(plain) else line

    def add_to(self, text: str) -> str:
        """Return the bot's own words with the prefix on each command that they name."""
        return _COMMAND.sub(lambda name: prefixed(name[0], self.text), text)

    def explain_in(self, reply: Reply) -> Reply:
        """Prefix the commands in notices. The text may quote a fact, so it only gets a note."""
        if not self.text:
            return reply
        notices = [self.add_to(notice) for notice in reply.notices]
        named = None if reply.markdown else _COMMAND.search(reply.text)
        if not named:
            return replace(reply, notices=notices)
        note = tr(
            "Commands have a prefix here: {plain} is {prefixed}.",
            plain=named[0],
            prefixed=prefixed(named[0], self.text),
        )
        return replace(reply, text=f"{reply.text}\n{note}", notices=notices)
