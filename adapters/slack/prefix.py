"""Adds and removes the workspace's command prefix, of which the core knows nothing."""

import re
from dataclasses import dataclass, replace

from adapters.slack.manifest import prefixed, slash_commands
from bot.core import is_command
from bot.events import Reply
from bot.text.translation import tr

# ASCII, because Japanese and Chinese put no space round a command.
_COMMAND = re.compile(rf"(?<![\w/])(?:{'|'.join(slash_commands())})\b", re.ASCII)


@dataclass(frozen=True)
class CommandPrefix:
    text: str

    def names(self) -> set[str]:
        """Return each command's prefixed name, and the plain one that an old manifest still sends."""
        return {name for plain in slash_commands() for name in (plain, prefixed(plain, self.text))}

    def stripped(self, line: str) -> str:
        """Return a command without its prefix, and any other text unchanged."""
        plain = "/" + line[len(self.text) + 1 :]
        return plain if line.lower().startswith(f"/{self.text}") and is_command(plain) else line

    def added(self, text: str) -> str:
        """Return the bot's own words with the prefix on each command that they name."""
        return _COMMAND.sub(lambda name: prefixed(name[0], self.text), text)

    def explained(self, reply: Reply) -> Reply:
        """Prefix the commands in notices. The text may quote a fact, so it only gets a note."""
        if not self.text:
            return reply
        notices = [self.added(notice) for notice in reply.notices]
        named = None if reply.markdown else _COMMAND.search(reply.text)
        if not named:
            return replace(reply, notices=notices)
        note = tr(
            "Commands have a prefix here: {plain} is {prefixed}.",
            plain=named[0],
            prefixed=prefixed(named[0], self.text),
        )
        return replace(reply, text=f"{reply.text}\n{note}", notices=notices)
