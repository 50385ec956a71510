"""The days and times of day that a phrase's parts may mean. Where they may mean several, all are given."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from dateutil.relativedelta import relativedelta

from memory.dates.grammar import AMOUNT, Parts, Phrase


class PartOfDay(NamedTuple):
    hours: range  # From 24 on, they are of the next day.
    usual: int | None


PARTS_OF_DAY = {
    "dawn": PartOfDay(range(7), None),
    "morning": PartOfDay(range(13), 9),
    "noon": PartOfDay(range(11, 16), 12),
    "afternoon": PartOfDay(range(12, 24), 15),
    "evening": PartOfDay(range(16, 27), 19),
    "night": PartOfDay(range(18, 30), 21),
    "midnight": PartOfDay(range(24, 25), 24),
}
SMALL_HOURS = range(1, 7)  # With no part of the day, these may well mean the afternoon.
SATURDAY, SUNDAY = 5, 6
_MINUTES_IN = {"second": 1 / 60, "minute": 1, "h": 60, "hour": 60, "day": 24 * 60, "week": 7 * 24 * 60}
_MONTHS_IN = {"month": 1, "year": 12}
_STEPS = {"last": -1, "this": 0, "next": 1}


def length(span: re.Match[str]) -> relativedelta:
    minutes = months = 0.0
    for count, before, unit, after, more in re.findall(AMOUNT, span["amounts"]):
        amount = float(count or not before) + float(before or 0) + float(after or 0)
        minutes += amount * _MINUTES_IN.get(unit, 0) + int(more or 0)
        months += amount * _MONTHS_IN.get(unit, 0)
    return relativedelta(months=int(months), days=round(months % 1 * 30), seconds=round(minutes * 60))


def times_of_day(parts: Parts) -> list[timedelta]:
    """Return how long after the day's start each time is that the clock and the part of the day may mean."""
    name = parts["part"]["name"] if "part" in parts else None
    if "clock" not in parts:
        usual = PARTS_OF_DAY[name].usual if name else None
        return [timedelta(hours=usual + float(parts["part"]["fraction"] or 0))] if usual else []
    clock = parts["clock"].groupdict()
    hour, minutes = (
        int(clock["hour"]),
        _minutes(clock) + int(parts["minutes"]["count"] if "minutes" in parts else 0),
    )
    if hour > 24 or abs(minutes) >= 60:
        return []
    if "half" in parts:
        hours = [hour % 12 + (12 if parts["half"]["name"] == "pm" else 0)]
        if name == "night" and hours[0] < SMALL_HOURS.stop:  # "Friday night at 1am" may be on Saturday.
            hours.append(hours[0] + 24)
    elif hour > 12 or (clock["hour"].startswith("0") and not name):
        hours = [hour]
    else:
        hours = [hour % 12, hour % 12 + 12, hour % 12 + 24] if name else [hour, hour + 12]
    if name:
        allowed = [*PARTS_OF_DAY[name].hours, *(SMALL_HOURS if name == "night" or "half" in parts else ())]
        hours = [hour for hour in hours if hour in allowed]
    return [timedelta(hours=hour, minutes=minutes) for hour in hours]


def _minutes(clock: dict[str, str]) -> float:
    def counted(term: str | None) -> float:
        return 60 * float(term) if term and term[0] == "+" else int((term or "0").lstrip("w"))

    after = sum(counted(clock.get(name)) for name in ("minute", "fraction", "more", "and"))
    lead = counted(clock.get("lead")) * (1 if clock.get("side") == "past" else -1)
    before = 30 if clock.get("half_to") else counted(clock.get("less"))  # "Halb neun" is 8:30.
    return (-after if clock.get("ago") else after) + lead - before


def is_on_24_hour_clock(phrase: Phrase, *, has_day: bool) -> bool:
    """Return whether an hour up to 12, with no part of the day, is taken as it is written."""
    clock, written = phrase.parts["clock"], phrase.parts.get("date")
    exact, hour = clock["mark"] == ":", int(clock["hour"])
    if hour == 12 or (exact and (phrase.language != "en" or (written and written[0].startswith("date")))):
        return True
    if hour in SMALL_HOURS:
        return False
    if phrase.language == "en":
        return has_day and bool(clock["minute"])
    return has_day or bool(clock["minute"]) or " h " in clock[0]


def weekdays(part: re.Match[str]) -> list[int]:
    found: list[int] = []
    for through, number in re.findall(r"(to )?(?:maybe )?weekday(\d)", part["days"]):
        if through:
            found += [(found[-1] + days) % 7 for days in range(1, (int(number) - found[-1]) % 7)]
        found.append(int(number))
    return found or [SATURDAY, SUNDAY]


def stretch(part: re.Match[str], today: date) -> tuple[date, date, date]:
    """Return the first day of "next week" or "last month", the day in it that is like today, and its last."""
    step = _STEPS[which] if (which := part.groupdict().get("which")) else int(part["count"])
    months, days = _MONTHS_IN.get(part["unit"], 0), 7 * (part["unit"] == "week")
    unit = relativedelta(months=months, days=days)
    first = today - timedelta(days=today.weekday()) if days else today.replace(day=1)
    first = (first.replace(month=1) if part["unit"] == "year" else first) + unit * step
    return first, today + unit * step, first + unit - timedelta(days=1)


def written_days(phrase: Phrase, locale: str | None, today: date, direction: int) -> list[date]:
    """Return each day that a date may be. One with no year or month is the nearest in a direction, 1 or -1."""
    fields = {name: int(value) for name, value in phrase.parts["date"].groupdict().items() if value}
    year, readings = fields.get("year"), [(fields.get("year"), fields.get("month"), fields.get("day", 0))]
    if "first" in fields:
        first, second, orders = fields["first"], fields["second"], _orders(locale, phrase.language)
        year = year + (2000 if year < 70 else 1900) if year is not None and year < 100 else year
        month_first, day_first = (year, first, second), (year, second, first)
        if orders == {"yMd"} and "year" in fields and fields["year"] < 100:
            readings = [(2000 + first, second, fields["year"])]
        elif orders == {"dMy"} and second <= 12:
            readings = [day_first]
        elif (orders == {"Mdy"} or (orders == {"yMd"} and not year)) and first <= 12:
            readings = [month_first]
        else:
            readings = [day_first, month_first]
    if "stretch" in phrase.parts:
        today, direction = stretch(phrase.parts["stretch"], today)[0], 1
    days = (_nearest(year, month, day, today, direction) for year, month, day in readings)
    return sorted({day for day in days if day})


def _nearest(year: int | None, month: int | None, day: int, today: date, direction: int) -> date | None:
    for step in range(1 if year else 9):  # Eight years may pass between two leap days.
        around = today + relativedelta(months=direction * step * (12 if month else 1))
        with suppress(ValueError):
            found = date(year or around.year, month or around.month, day)
            if year or (found - today).days * direction >= 0:
                return found
    return None


@cache
def _orders(locale: str | None, language: str) -> set[str]:
    """Return the orders of day, month and year that a person may use. English alone says nothing of it."""
    locale = (locale or "").replace("_", "-")
    orders = set()
    for name in {locale, "" if locale.startswith(language) else language} - {"", "en"}:
        with suppress(ValueError, UnknownLocaleError):
            pattern = Locale.parse(name, sep="-").date_formats["short"].pattern
            orders.add("".join(dict.fromkeys(re.findall("[dMy]", pattern))))
    return orders
