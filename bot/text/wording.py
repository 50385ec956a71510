"""Dates, durations and lists as people read them in the active language."""

import math
from collections.abc import Iterable
from datetime import date, datetime

from babel.dates import format_date
from babel.lists import format_list
from babel.units import format_unit

from bot.text.translation import ENGLISH, active, tr


def day(when: date) -> str:
    # English speakers disagree on the order of day and month.
    return f"{when:%Y-%m-%d}" if active() == ENGLISH else format_date(when, "medium", active())


def day_and_time(when: datetime) -> str:
    return f"{day(when)} {when:%H:%M}"


def weekday(when: date, *, short: bool = False) -> str:
    return format_date(when, "EEE" if short else "EEEE", active())


def in_units(count: int, unit: str) -> str:
    """Return a count of a unit of time, such as "2 hours"."""
    return format_unit(count, f"duration-{unit}", locale=active())


def duration(seconds: float) -> str:
    for unit, size in (("hour", 3600), ("minute", 60)):
        if seconds > 1.5 * size:
            return in_units(math.ceil(seconds / size), unit)
    return in_units(max(1, math.ceil(seconds)), "second")


def listed(parts: Iterable[str]) -> str:
    """Return the parts joined with commas and an "and"."""
    return format_list(list(parts), locale=active())


def labelled(label: str, text: str = "") -> str:
    """Return a label with its colon, and what follows that."""
    return tr("{label}: {text}", label=label, text=text).rstrip()


def sentences(*parts: str) -> str:
    """Join sentences with spaces, except after the full-width marks of Japanese and Chinese."""
    return "".join(part if part.endswith(("。", "？", "！")) else f"{part} " for part in parts).rstrip()


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
