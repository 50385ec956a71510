"""Time zones by their IANA names."""

from datetime import tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale

from bot.text.translation import TRANSLATED
from memory.words import fold


def first_known(*names: str | None, default: tzinfo) -> tzinfo:
    """Return the first of these zones that exists. A platform may know a newer one than this host does."""
    return next((ZoneInfo(known) for name in names if name and (known := exact(name))), default)


def exact(name: str) -> str | None:
    """Return a zone's name as the database spells it, or None if there is no such zone."""
    return _by_plain_name().get(_plain(name))


def matching(typed: str) -> list[str]:
    """Return the names that hold what was typed, or only those that it names in full or by their city."""
    wanted, names = _plain(typed), _by_plain_name()
    if wanted in names:
        return [names[wanted]]
    # Etc/GMT+2 lies west of Greenwich, which is not what people mean by GMT+2.
    places = [name for name in names.values() if not name.startswith("Etc/")]
    cities = [name for name in places if _plain(name).endswith(f"/{wanted}")]
    cities = cities or [name for name in places if is_city_of(typed, name)]
    return cities or [name for name in places if wanted in _plain(name)]


def is_city_of(typed: str, name: str) -> bool:
    """Return whether a zone is named after this city, in any language that the bot speaks."""
    city = _plain(typed)
    return _plain(name).endswith(f"/{city}") or (city, name) in _translated_cities()


def _plain(name: str) -> str:
    return "_".join(fold(name).split())


@cache
def _by_plain_name() -> dict[str, str]:
    # These two are files in the database's folder, and no place's zone.
    return {_plain(name): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


@cache
def _translated_cities() -> set[tuple[str, str]]:
    """Return each city's plain name in each language, with its zone."""
    return {
        (_plain(names["city"]), zone)
        for language in TRANSLATED
        for zone, names in Locale(language).time_zones.items()
        if "city" in names
    }
