"""Time zones, by their IANA names and as people name them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale

from memory.dates.vocabulary import LANGUAGES
from memory.words import fold

# People write EST all year round, so each stands for its place and follows that place's clock changes.
_ABBREVIATED = {
    "UTC": "UTC Z GMT",
    "America/New_York": "ET EST EDT Eastern",
    "America/Chicago": "CT CST CDT Central",
    "America/Denver": "MT MST MDT Mountain",
    "America/Phoenix": "MST",
    "America/Los_Angeles": "PT PST PDT Pacific",
    "America/Anchorage": "AKST AKDT",
    "America/Halifax": "AST ADT",
    "America/Sao_Paulo": "BRT Brasília",
    "Pacific/Honolulu": "HST",
    "Europe/London": "GMT BST UK England Scotland Wales Britain",
    "Europe/Lisbon": "WET WEST",
    "Europe/Berlin": "CET CEST MEZ MESZ",
    "Europe/Athens": "EET EEST",
    "Europe/Moscow": "MSK",
    "Africa/Lagos": "WAT",
    "Africa/Johannesburg": "SAST",
    "Asia/Kolkata": "IST",
    "Europe/Dublin": "IST",
    "Asia/Jerusalem": "IST IDT",
    "Asia/Riyadh": "AST",
    "Asia/Karachi": "PKT",
    "Asia/Jakarta": "WIB",
    "Asia/Shanghai": "CST Beijing 北京",
    "Asia/Singapore": "SGT",
    "Asia/Hong_Kong": "HKT",
    "Asia/Manila": "PHT",
    "Asia/Seoul": "KST",
    "Asia/Tokyo": "JST",
    "Australia/Perth": "AWST",
    "Australia/Adelaide": "ACST ACDT",
    "Australia/Sydney": "AEST AEDT AET",
    "Australia/Brisbane": "AEST",
    "Pacific/Auckland": "NZST NZDT NZT",
}
_OFFSET = re.compile(
    r"(?:utc|gmt)?\s*([-+−–])\s*(\d\d?)(?:[:.]?(00|30|45)|[.,](5))?", re.IGNORECASE | re.ASCII
)
MOST_HOURS = 14


def first_known(*names: str | None, default: tzinfo) -> tzinfo:
    """Return the first of these zones that exists. A platform may know a newer one than this host does."""
    return next(filter(None, (by_name(name) for name in names if name)), default)


def by_name(name: str) -> tzinfo | None:
    """Return the zone of an IANA name or an offset. Its `str` is a name that gives it back."""
    if known := _by_plain_name().get(_plain(name)):
        return ZoneInfo(known)
    if not (offset := _OFFSET.fullmatch(name.strip())) or int(offset[2]) > MOST_HOURS:
        return None
    ahead = timedelta(hours=int(offset[2]), minutes=30 if offset[4] else int(offset[3] or 0))
    return timezone(ahead if offset[1] == "+" else -ahead)


def named(typed: str) -> list[str]:
    """Return each zone that an abbreviation, a name, an offset, a country or a city may mean."""
    typed = re.sub(r"(?i)(?: (?:standard|daylight))? time$|時間$|时间$", "", typed.strip("\"'“”.! "))
    if found := abbreviated(typed) or of_country(_countries().get(_plain(typed), "")):
        return found
    if zone := by_name(typed):
        return [str(zone)]
    return _on_different_clocks(_cities().get(_plain(typed), []))


def abbreviated(typed: str) -> list[str]:
    return [zone for zone, words in _ABBREVIATED.items() if fold(typed) in fold(words).split()]


def of_country(code: str) -> list[str]:
    """Return a zone for each of a country's different clocks."""
    return _on_different_clocks([zone for country, zone in _places() if country == code])


def containing(typed: str) -> list[str]:
    """Return the zones whose names hold what has been typed so far."""
    return sorted(zone for _, zone in _places() if _plain(typed) in _plain(zone))


def _on_different_clocks(names: list[str]) -> list[str]:
    year = datetime.now(UTC).year
    first: dict[object, str] = {}
    for name in names:
        offsets = tuple(datetime(year, month, 1, tzinfo=ZoneInfo(name)).utcoffset() for month in (1, 7))
        first.setdefault(offsets, name)
    return list(first.values())


def _plain(name: str) -> str:
    return "_".join(fold(name).split())


@cache
def _by_plain_name() -> dict[str, str]:
    # These two are files in the database's folder, and no place's zone.
    return {_plain(name): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


@cache
def _places() -> list[tuple[str, str]]:
    """Return each country's code with each of its zones. Of those on one clock, a populous one comes first."""
    lines = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    places = [(row[0], row[2]) for row in rows if by_name(row[2])]
    return sorted(places, key=lambda place: place[1] not in _ABBREVIATED)


@cache
def _countries() -> dict[str, str]:
    """Return the code of each country's name in each language."""
    names = {
        _plain(name): code for language in LANGUAGES for code, name in Locale(language).territories.items()
    }
    return names | {"us": "US", "usa": "US", "korea": "KR", "holland": "NL", "turkey": "TR", "uae": "AE"}


@cache
def _cities() -> dict[str, list[str]]:
    """Return the zones that are named after each city, in each language."""
    names = [(zone.rpartition("/")[2], zone) for _, zone in _places()]
    for language in LANGUAGES:
        names += [
            (known["city"], zone) for zone, known in Locale(language).time_zones.items() if "city" in known
        ]
    cities: dict[str, list[str]] = {}
    for city, zone in names:
        if by_name(zone):
            cities.setdefault(_plain(city), []).append(zone)
    return cities
