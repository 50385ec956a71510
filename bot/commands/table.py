"""The table of commands, from which every adapter registers its own."""

from difflib import get_close_matches

from pydantic import JsonValue

from bot.commands import (
    ask,
    export,
    facts,
    forget,
    importing,
    language,
    notes,
    panel,
    pause,
    profile,
    remember,
    remind,
    search,
    thread,
    timezone,
    why,
)
from bot.commands.admin import backfill, channel, limits, moderation, oversight, persona, status
from bot.commands.spec import CommandSpec, Handler
from bot.errors import RefusalError
from bot.events import Reply
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from bot.text.translation import N_, tr


async def _help(services: Services, request: Request, _: str) -> Reply:
    heading = tr("Talk to me in a DM, or mention me in a channel. Only you see my answers to these:")
    return Reply(
        "\n".join([heading, *(spec.help for spec in COMMANDS if request.event.admin or not spec.admin)])
    )


async def _admin_help(services: Services, request: Request, _: str) -> Reply:
    return Reply("\n".join(spec.help for spec in COMMANDS if spec.admin))


_FOR_MEMBERS = (
    remember,
    forget,
    ask,
    panel,
    facts,
    search,
    profile,
    why,
    notes,
    thread,
    remind,
    timezone,
    pause,
    export,
    importing,
)
_FOR_ADMINS = (status, channel, backfill, moderation, persona, limits, oversight)
_FEATURES = (*_FOR_MEMBERS, *_FOR_ADMINS, language)
COMMANDS: tuple[CommandSpec, ...] = (
    *(spec for feature in _FEATURES for spec in feature.COMMANDS),
    CommandSpec("memory help", N_("List the commands."), _help),
)
BUTTONS: dict[str, Handler[JsonValue]] = {
    spec.action: spec.run for feature in _FEATURES for spec in getattr(feature, "BUTTONS", ())
}
_BY_NAME = {spec.name: spec for spec in COMMANDS} | {
    "memory": COMMANDS[-1],
    "help": COMMANDS[-1],
    "confidant": CommandSpec("confidant", N_("List the admins' commands."), _admin_help),
}
_FIRST_WORDS = frozenset(f"/{name.split()[0]}" for name in _BY_NAME)
_GROUPS = ("memory", "confidant")
LEAST_LIKENESS = 0.65


def is_command(text: str) -> bool:
    """Return whether a message is a command, rather than something else that starts with a slash."""
    return not _FIRST_WORDS.isdisjoint(text.lower().split(maxsplit=1)[:1])


def find_command(text: str) -> tuple[CommandSpec, str]:
    """Return the command that was typed, and the rest of the line."""
    line = clean(text).removeprefix("/")
    for length in (2, 1):
        words = line.split(maxsplit=length)
        name, argument = " ".join(words[:length]).lower(), "".join(words[length:])
        if name in _GROUPS and argument:
            raise _unknown(argument, name)
        if spec := _BY_NAME.get(name):
            if not argument and any(wanted.required for wanted in spec.arguments):
                raise RefusalError(tr("That command needs more: {usage}", usage=spec.usage))
            return spec, argument
    raise _unknown(line)


def _unknown(line: str, group: str = "") -> RefusalError:
    """Return a refusal that names the command nearest to a line's first word, in any group but first in this one."""
    names = sorted(_BY_NAME, key=lambda name: name.rpartition(" ")[0] == group)
    by_last_word = {name.split()[-1]: name for name in names}
    word = "".join(line.lower().split()[:1])[:40]
    if nearest := get_close_matches(word, by_last_word, n=1, cutoff=LEAST_LIKENESS):
        return RefusalError(
            tr("I don't know that command. Did you mean /{command}?", command=by_last_word[nearest[0]])
        )
    return RefusalError(tr("I don't know that command. /memory help lists the ones I do."))
