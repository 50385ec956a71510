"""Times in the translated languages, whose clocks and parts of the day dateparser drops or misreads."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from bot.text import time_words, translation

# A part of the day with no clock time means the first of these hours that lies in it.
USUAL_HOURS = (9, 15, 19, 21, 12, 7, 10, 17, 24)
_SMALL_HOURS = range(1, 7)  # Said with no part of the day, these may well mean the afternoon.
_LEEWAY = 2  # Hours by which a clock time may lie outside its part of the day.
_UNITS = {"minutes": 1, "h": 60, "hours": 60, "days": 24 * 60, "weeks": 7 * 24 * 60}

# These patterns read the names of terms, each followed by a space.
_AMOUNT = r"(\d+(?:\.\d+)? )?(\+\S+ )?(minutes|h|hours|days|weeks) (?:(?:and )?(\+\S+ ))?"
_AMOUNTS = rf"(?:(?:and )?{_AMOUNT})+"
_PART_OF_DAY = r"(?:morning|afternoon|evening|night)\d|noon|midnight|am|pm"
_PARTS = {
    "span": rf"in {_AMOUNTS}(?:(?<= h )(?P<minute>\d\d) )?(?:later )?|{_AMOUNTS}later ",
    "date": r"date(?P<y>\d*)-(?P<m>\d+)-(?P<d>\d+) ",
    "spelled_date": r"(?P<d>\d\d?) month(?P<m>\d+) (?:(?P<y>20\d\d) )?",
    "day": r"day(?P<n>-?\d) ",
    "week": r"week(?P<n>\d) ",
    "weekday": r"(?P<next>next )?weekday(?P<n>\d) (?P<after>next )?",
    "part_of_day": rf"(?:at )?(?P<name>{_PART_OF_DAY}) ",
    "clock": r"(?=at |\+0.5 |\d+:|\S+ (?:oclock|h|am|pm) )(?:at )?(?P<half_to>\+0.5 )?"
    r"(?P<hour>\d\d?)(?:(?P<colon>[:.])(?P<exact>\d\d)(?::00)?)? (?:(?P<h>h )|oclock )?"
    r"(?:(?:and )?(?P<fraction>\+\S+) |(?:and |(?=\d\d |\d minutes ))(?P<minute>\d\d?) (?:minutes )?)?",
}
# What follows a time and shows that there is more to it than was read.
_GOES_ON = re.compile(
    rf"(?:\+\S+|and|but [\d+]\S*|unclear|next|(?:day|week|weekday|date)[-\d]+|{_PART_OF_DAY}) "
)
_AFTER_A_CLOCK = re.compile(r"(?:but(?! \?)|[2-9]|later|oclock|h) |(?<=minutes )but ")
_AFTER_A_DAY = re.compile(
    r"at |(?:in )?(?!1 )\d\S* |(?:in )?(?:\? ){0,3}(?:at )?"
    rf"(?:(?!1 )\d\S* (?:oclock|h|and \d+)|\d+:\d+|oclock|h|{_PART_OF_DAY}) "
)
_IN_ANY_LANGUAGE = re.compile(r"(?:[\W\d]|h|[ap]\.?m)*", re.IGNORECASE)
# 朝 is the morning, and 朝食 is breakfast.
_INSIDE_A_WORD = re.compile(r"(?<=[朝昼夜晩])[\u3400-\u9fff]")
_ZONE = re.compile(r"\s*(?:UTC|GMT|[CEW]ET|[A-Z]{1,2}[SD]T|[+-]\d\d:?\d\d)\b")
_PARTICLE = re.compile(r"(?:頃|ごろ)?(?:に(?!ん)|から|[のは](?![ぁ-ん]))?[\s,、，]*")

Parts = dict[str, re.Match[str]]


class Found(NamedTuple):
    moment: datetime | None  # None if a time is there but is unclear.
    end: int  # Where the rest of the text begins.


def leading(text: str, now: datetime) -> Found | None:
    """Return the time with which a text begins, in the person's language or else the one that reads most."""
    theirs = translation.active()
    if theirs in translation.TRANSLATED and (found := _leading_in(theirs, text, now)):
        return found
    others = (_leading_in(language, text, now) for language in translation.TRANSLATED)
    return max(filter(None, others), key=lambda one: one.end, default=None)


def _leading_in(language: str, text: str, now: datetime) -> Found | None:
    terms = time_words.terms(text, language)
    names = _names(terms)
    parts, read = _parts(names)
    if not parts:
        return Found(None, 0) if names.startswith("unclear ") else None
    end = terms[names.count(" ", 0, read) - 1].end
    if language != translation.active() and _IN_ANY_LANGUAGE.fullmatch(text[:end]):
        return None  # "2h" is two o'clock only to those who write it so.
    doubt = _AFTER_A_CLOCK if "clock" in parts else _AFTER_A_DAY
    if _GOES_ON.match(names, read) or (not _is_elapsed(parts) and doubt.match(names, read)):
        return Found(None, end)
    try:
        moment = (
            None
            if _INSIDE_A_WORD.match(text, end) or _ZONE.match(text, end)
            else _moment(parts, now, language)
        )
    except (ValueError, OverflowError):  # No such day or time, or two that it could be.
        moment = None
    particle = _PARTICLE.match(text, end)
    return Found(
        moment and moment.astimezone(UTC).replace(microsecond=0), particle.end() if particle else end
    )


def goes_on(rest: str, language: str) -> bool:
    """Return whether the text after a day says more about the time."""
    return bool(_AFTER_A_DAY.match(_names(time_words.terms(rest, language))))


def past_day(text: str, today: date, language: str) -> date | None:
    """Return the day that a text names, if it says no more than "this morning" or "since Monday"."""
    names = _names(time_words.terms(text, language))
    if not (found := re.fullmatch(rf"(?:day(0|-1)|weekday(\d)) (?:(?:{_PART_OF_DAY}) )?", names)):
        return None
    days_ago = -int(found[1]) if found[1] else (today.weekday() - int(found[2])) % 7 or 7
    return today - timedelta(days=days_ago)


def _names(terms: list[time_words.Term]) -> str:
    return "".join(f"{term.name} " for term in terms)


def _parts(names: str) -> tuple[Parts, int]:
    """Return the parts of a time, which come in any order and once each, and where they end."""
    parts: Parts = {}
    position = 0
    while not _is_elapsed(parts):
        matches = {
            kind: re.compile(_PARTS[kind]).match(names, position) for kind in _PARTS if kind not in parts
        }
        if not (first := next(((kind, match) for kind, match in matches.items() if match), None)):
            break
        parts[first[0]], position = first[1], first[1].end()
    return parts, position


def _is_elapsed(parts: Parts) -> bool:
    return list(parts) == ["span"] and bool(re.search(r"\b(?:minutes|h|hours)\b", parts["span"][0]))


def _length(span: re.Match[str]) -> timedelta:
    minutes = float(span["minute"] or 0)
    for count, before, unit, after in re.findall(_AMOUNT, span[0]):
        minutes += (float(count or not before) + float(before or 0) + float(after or 0)) * _UNITS[unit]
    return timedelta(minutes=minutes)


def _moment(parts: Parts, now: datetime, language: str) -> datetime:
    if _is_elapsed(parts):
        return now.astimezone(UTC) + _length(parts["span"])  # Hours pass evenly, even when the clocks change.
    clock = _time_of_day(parts, language)
    if clock is None and parts.keys() <= {"span", "day", "week"}:
        weeks, days = (int(parts[kind]["n"]) if kind in parts else 0 for kind in ("week", "day"))
        return (
            now
            + timedelta(weeks=weeks, days=days)
            + (_length(parts["span"]) if "span" in parts else timedelta())
        )
    clock = timedelta(hours=USUAL_HOURS[0]) if clock is None else clock
    moments = [datetime.combine(day, time(), now.tzinfo) + clock for day in _days(parts, now.date())]
    moment = next((one for one in moments if one > now), moments[0])
    if list(parts) == ["clock"] and not _is_24_hour(parts["clock"]) and moment - now > timedelta(hours=12):
        raise ValueError("At noon, nine o'clock may be tonight or tomorrow.")
    return moment


def _days(parts: Parts, today: date) -> list[date]:
    """Return the days that may be meant, earliest first."""
    weekday = parts.get("weekday")
    if written := parts.get("date") or parts.get("spelled_date"):
        years = [int(written["y"])] if written["y"] else [today.year, today.year + 1]
        days = [date(year, int(written["m"]), int(written["d"])) for year in years]
        days = [day for day in days if day >= today][:1] or days
    elif "day" in parts:
        days = [today + timedelta(days=int(parts["day"]["n"]))]
    elif "span" in parts:
        days = [today + _length(parts["span"])]
    elif "week" in parts:
        monday = today + timedelta(weeks=int(parts["week"]["n"]), days=-today.weekday())
        days = [monday + timedelta(days=n) for n in range(7)] if weekday else []
    else:
        first = 1 if weekday and (weekday["next"] or weekday["after"]) else 0
        days = [today + timedelta(days=n) for n in range(first, 8)]
    days = [day for day in days if not weekday or day.weekday() == int(weekday["n"])]
    if not days:
        raise ValueError("No one day fits all that was said.")
    return days


def _time_of_day(parts: Parts, language: str) -> timedelta | None:
    """Return how long after the day's start the time is, or None if only a day is named."""
    clock, part = parts.get("clock"), parts["part_of_day"]["name"] if "part_of_day" in parts else None
    if not clock:
        return timedelta(hours=_usual_hour(part, language)) if part else None
    hour = int(clock["hour"])
    minute = float(clock["exact"] or clock["minute"] or 60 * float(clock["fraction"] or 0))
    if hour > 24 or minute >= 60:
        raise ValueError("No clock shows this.")
    if part:
        hour = _hour_within(part, hour, language)
    elif hour in _SMALL_HOURS and clock["colon"] != ":" and not clock["hour"].startswith("0"):
        raise ValueError("Three o'clock may be by night or by day.")
    return timedelta(hours=hour, minutes=minute - (30 if clock["half_to"] else 0))  # "Halb neun" is 8:30.


def _is_24_hour(clock: re.Match[str]) -> bool:
    return bool(clock["colon"] or clock["h"]) or not 1 <= int(clock["hour"]) <= 12


def _usual_hour(part: str, language: str) -> int:
    start, end = time_words.hours_of(part, language)
    if not (usual := [hour for hour in USUAL_HOURS if start <= hour < end]):
        raise ValueError("The night has no usual hour.")
    return usual[0]


def _hour_within(part: str, hour: int, language: str) -> int:
    start, end = time_words.hours_of(part, language)
    start = 0 if part.startswith("morning") else start  # People say "two in the morning".
    distance, nearest = min((max(start - one, one - end, 0), one) for one in (hour, hour + 12))
    if distance > _LEEWAY or (part, hour) == ("am", 12):
        raise ValueError("The hour does not fit the part of the day.")
    return nearest
