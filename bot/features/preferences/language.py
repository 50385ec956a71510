"""Showing and choosing a language: a person's own, and a space's for its announcements."""

from dataclasses import replace

from bot.errors import RefusalError
from bot.events import Reply
from bot.feature import Argument
from bot.features.preferences.parts import Parts
from bot.policy import auditing
from bot.request import Request, language_of
from bot.text import translation
from bot.text.translation import LANGUAGES, N_, own_name, tr
from memory.store import people

AUTOMATIC = "auto"


async def own_language(parts: Parts, request: Request, typed: str) -> Reply:
    if typed:
        # Also during a pause, since a person must be able to read what the bot tells them of it.
        chosen = _named(typed)
        await people.set_preferences(request.database, request.person.key, chosen_language=chosen)
        state = replace(request.state, chosen_language=chosen)
        translation.activate(language_of(parts.settings, request.event, state))
    now = tr("My language for you: {language}.", language=own_name(translation.active()))
    return Reply(now if typed else f"{now}\n{_how('/memory language')}")


async def space_language(parts: Parts, request: Request, typed: str) -> Reply:
    if typed:
        chosen = _named(typed)
        change = f"set the language to {chosen or AUTOMATIC}"
        await auditing.for_space(request, change, language=chosen)
    now = tr(
        "My language here, for announcements and for members whose own I don't know: {language}.",
        language=own_name(await parts.languages.of_space(request.place)),
    )
    return Reply(now if typed else f"{now}\n{_how('/confidant language')}")


def _named(typed: str) -> str | None:
    """Return the language that was named, or None to leave it to the platform."""
    if typed.lower() == AUTOMATIC:
        return None
    if language := translation.named(typed):
        return language
    raise RefusalError(tr("I don't speak that language. Choose one of these: {choices}.", choices=_choices()))


def _how(command: str) -> str:
    return tr("To change it, give {command} one of these: {choices}.", command=command, choices=_choices())


def _choices() -> str:
    return ", ".join([*(f"{language} ({own_name(language)})" for language in LANGUAGES), AUTOMATIC])


LANGUAGE = Argument(
    N_("language"),
    N_('A language, or "auto" to follow the platform.'),
    required=False,
    choices=(*LANGUAGES, AUTOMATIC),
)
