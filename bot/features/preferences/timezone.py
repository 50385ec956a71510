"""Showing and choosing a person's time zone."""

from datetime import tzinfo

from bot.errors import RefusalError
from bot.events import Reply
from bot.features.preferences.parts import Parts
from bot.policy.consent import require_remembering
from bot.replies.lists import SUGGESTIONS
from bot.request import Request
from bot.text import timezones, wording
from bot.text.translation import tr
from memory.recall.reader import Reader
from memory.store import people

AUTOMATIC = "auto"
EXAMPLES = 5


async def timezone(parts: Parts, request: Request, typed: str) -> Reply:
    if not typed:
        how = tr("To change it: /memory timezone Europe/Berlin")
        return Reply(wording.sentences(_described(request, request.timezone), how))
    chosen = None
    if typed.lower() != AUTOMATIC:
        require_remembering(request)
        chosen = _named(typed)
    await people.set_preferences(request.database, request.person.key, chosen_timezone=chosen)
    zone = timezones.first_known(
        chosen, request.event.timezone, request.state.timezone, default=parts.settings.timezone
    )
    return Reply(_described(request, zone))


async def suggest_zones(_: Reader, typed: str) -> list[tuple[str, str]]:
    names = [AUTOMATIC] if AUTOMATIC.startswith(typed.lower()) else []
    return [(name, name) for name in [*names, *timezones.matching(typed)][:SUGGESTIONS]]


def _named(typed: str) -> str:
    match timezones.matching(typed):
        case [name] if timezones.exact(typed) or timezones.is_city_of(typed, name):
            return name
        case []:
            raise RefusalError(
                tr("I don't know that time zone. Name a large city in it, as in Europe/Berlin.")
            )
        case names:
            raise RefusalError(
                tr(
                    "Which time zone do you mean? Give its full name, such as {zones}.",
                    zones=", ".join(names[:EXAMPLES]),
                )
            )


def _described(request: Request, zone: tzinfo) -> str:
    now = request.event.at.astimezone(zone)
    return tr(
        "Your time zone is {zone}, where it is {weekday} {time}.",
        zone=zone,
        weekday=wording.weekday(now),
        time=now.strftime("%H:%M"),
    )
