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
    language,
    pause,
    export,
    importing,
)
_FOR_ADMINS = (status, channel, backfill, moderation, persona, limits, oversight)
COMMANDS: tuple[CommandSpec, ...] = (
    *(spec for feature in (*_FOR_MEMBERS, *_FOR_ADMINS) for spec in feature.COMMANDS),
    CommandSpec("memory help", N_("List the commands."), _help),
)
BUTTONS: dict[str, Handler[JsonValue]] = {
    spec.action: spec.run
    for feature in (*_FOR_MEMBERS, *_FOR_ADMINS)
    for spec in getattr(feature, "BUTTONS", ())
}
_BY_NAME = {spec.name: spec for spec in COMMANDS} | {
    "memory": COMMANDS[-1],
    "help": COMMANDS[-1],
    "confidant": CommandSpec("confidant", N_("List the admins' commands."), _admin_help),
}


def is_command(text: str) -> bool:
    """Return whether a message is a command, rather than something else that starts with a slash."""
    first = text.lower().split(maxsplit=1)[:1]
    return any(first == [f"/{name.split()[0]}"] for name in _BY_NAME)


def find_command(text: str) -> tuple[CommandSpec, str]:
    """Return the command that was typed, and the rest of the line."""
    line = clean(text).removeprefix("/")
    for length in (2, 1):
        words = line.split(maxsplit=length)
        if spec := _BY_NAME.get(" ".join(words[:length]).lower()):
            argument = "".join(words[length:])
            if argument:
                _refuse_typo(" ".join(words[:length]).lower(), argument.split()[0].lower())
            if not argument and any(wanted.required for wanted in spec.arguments):
                raise RefusalError(tr("That command needs more: {usage}", usage=spec.usage))
            return spec, argument
    _refuse_typo("", "".join(line.lower().split()[:1]))
    raise RefusalError(tr("I don't know that command. /memory help lists the ones I do."))


def _refuse_typo(group: str, word: str) -> None:
    """Name the command, of a group or of none, that is spelled almost like the word, if there is one."""
    known = {last: name for name in _BY_NAME for first, _, last in [name.rpartition(" ")] if first == group}
    if nearest := get_close_matches(word[:40], known, n=1, cutoff=0.8):
        raise RefusalError(
            tr("I don't know that command. Did you mean /{command}?", command=known[nearest[0]])
        )
