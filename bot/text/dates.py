"""Dates as people write them, in several languages. These calls take tens of milliseconds: run them in a thread."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from bot.errors import RefusalError
from bot.text import translated_times, translation
from bot.text.translation import tr

LANGUAGES = ["en", "es", "pt", "fr", "de", "it", "nl", "pl", "tr", "ru", "id", "ja", "zh", "ko"]
LONGEST = 300
_SHORTEST_WORD = 4  # A shorter word, such as "may" or "sat", is seldom meant as a date.
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# English periods that dateparser misses or misreads, in words that it knows.
_REWORDED = {
    r"\b(?:last|past) hour\b": "1 hour ago",
    r"\b(?:last|past) day\b": "24 hours ago",
    r"\bpast (week|month|year)\b": r"1 \1 ago",
    r"\bthis (?:morning|afternoon|evening)\b": "today",
    r"\b(?:last night|overnight)\b": "yesterday",
    r"\b(?:the|this|last) weekend\b": "Saturday",
}
MORNING = time(9)  # For a day that is named with no time.
_MOST_TIME_WORDS = 8
_TIMES_OF_DAY = ("time", "part_of_day", "elapsed")


class _Reading(NamedTuple):
    moment: datetime
    period: str  # How exact it is: dateparser's "time", "day" and so on, or "elapsed", "span" or "unclear".


def start_of_period(text: str, now: datetime) -> datetime | None:
    """Return when the past period that a text names begins: "5d", "since Monday", "2026-03-01"."""
    text = text[:LONGEST]
    try:
        day = _ISO_DAY.search(text)
        found = datetime.fromisoformat(day[0]) if day else _in_words(text, now.replace(tzinfo=None))
    except (ValueError, OverflowError):
        return None
    if not found:
        return None
    start = found if found.tzinfo else found.replace(tzinfo=now.tzinfo)
    if (now - start) % timedelta(days=1) == timedelta(0):  # "Today" and "3 days" reach back to a day's start.
        start = datetime.combine(start.date(), time(), start.tzinfo)
    return start if start.year > 1970 and start <= now else None


def _in_words(text: str, now: datetime) -> datetime | None:
    from dateparser.date import DateDataParser  # Imported only if used: it takes a third of a second.
    from dateparser.search import search_dates

    if text.strip().isdecimal():
        return None  # A number with no unit.
    for language in translation.TRANSLATED:
        if day := translated_times.past_day(text, now.date(), language):
            return datetime.combine(day, time())
    for pattern, known in _REWORDED.items():
        text = re.sub(pattern, known, text, flags=re.IGNORECASE)
    settings: dict[str, Any] = {
        "RELATIVE_BASE": now,
        "PREFER_DATES_FROM": "past",
        "PREFER_DAY_OF_MONTH": "first",
    }
    parser = DateDataParser(LANGUAGES, settings=settings)
    found: datetime | None = parser.get_date_data(text).date_obj
    if not found:
        # One language at a time, because its own guess at a short text's language is poor.
        named = [one for language in LANGUAGES for one in search_dates(text, [language], settings) or []]
        if not (likely := [one for one in named if _could_be_a_date(one[0])]):
            return None
        text, found = max(likely, key=lambda one: len(one[0]))
    if found == now and parser.get_date_data(text).period == "week":
        return now - timedelta(days=now.weekday())  # It reads "this week" as now.
    return found


def leading_time(text: str, now: datetime) -> tuple[datetime | None, str]:
    """Return the time with which a text begins, or None if that is unclear, and the rest of the text."""
    language, english = translation.active(), [translation.ENGLISH]
    is_translated = language != translation.ENGLISH
    found = translated_times.leading(text[:LONGEST], now)
    reading, rest = _leading_words(text, now, english if found else LANGUAGES)
    if found:
        left = text[found.end :].lstrip()
        # English may read further, as in "17:00 Friday". If both read as far, the person's language counts.
        if len(left) < len(rest) or (len(left) == len(rest) and is_translated):
            return found.moment, left
    elif is_translated and reading and reading.period == "day":
        reading, rest = _leading_words(text, now, english)  # It takes "zwölf Eier" for the 12th.
    if not reading or reading.period not in (*_TIMES_OF_DAY, "day", "span"):
        return None, rest
    if (
        is_translated
        and reading.period not in _TIMES_OF_DAY
        and translated_times.goes_on(rest[:LONGEST], language)
    ):
        return None, rest  # It read the day and left the time of day, as in "in 2 Monaten um 9 Uhr".
    return reading.moment, rest


def _leading_words(text: str, now: datetime, languages: list[str]) -> tuple[_Reading | None, str]:
    """Return what dateparser makes of a text's first words, and the rest of the text."""
    words = text.split()
    best, used = None, 0
    for count in range(1, min(len(words), _MOST_TIME_WORDS) + 1):
        last, before = words[count - 1], words[count - 2] if count > 1 else ""
        # In "17:00 do the dishes", "do" is no German Thursday.
        is_unit = before.isdecimal() or last.isupper() or last.lower() in ("am", "pm")
        if last.isalpha() and not (_could_be_a_date(last) or is_unit):
            continue
        if best and best.period == "elapsed" and not (before.isdecimal() or last[0].isdecimal()):
            continue  # Only "30 minutes" adds to "in 1 hour", and "tomorrow's agenda" does not.
        if not (reading := _upcoming(" ".join(words[:count]), now, languages)):
            continue
        if best and best.period == "day" and last.isdecimal():
            best = _Reading(best.moment, "unclear")  # dateparser drops the 9 of "tomorrow at 9".
        elif reading != best and not (best and best.period == "unclear" and reading.moment == best.moment):
            if best and best.period in _TIMES_OF_DAY and last.isdecimal():
                continue  # In "at 5pm 12 eggs", 12 is no month.
            best, used = reading, count
    return best, "".join(text.split(maxsplit=used)[used:])


def _upcoming(text: str, now: datetime, languages: list[str]) -> _Reading | None:
    from dateparser.date import DateDataParser

    # Only a time that is counted from now keeps this microsecond.
    base = now.replace(tzinfo=None, microsecond=1)
    settings: dict[str, Any] = {
        "RELATIVE_BASE": base,
        "TIMEZONE": "UTC",  # So that it reads the base as a wall clock, whatever the host's zone.
        "PREFER_DATES_FROM": "future",
        "RETURN_TIME_AS_PERIOD": True,
    }
    try:
        data = DateDataParser(languages, settings=settings).get_date_data(text[:LONGEST])
        if not (found := data.date_obj):
            return None
        period = data.period
        if found.microsecond == 1 and period == "time":  # Hours pass evenly, even when the clocks change.
            found, period = now.astimezone(UTC) + (found.replace(tzinfo=None) - base), "elapsed"
        elif found.microsecond == 1 and period != "day":
            period = "span"  # "In 2 months" names a day, and "May" does not.
        elif found.microsecond == 0 and period == "day":
            found = datetime.combine(found.date(), MORNING, found.tzinfo)
        moment = found if found.tzinfo else found.replace(tzinfo=now.tzinfo)
        return _Reading(moment.astimezone(UTC).replace(microsecond=0), period)
    except (ValueError, OverflowError):
        return None


def _could_be_a_date(words: str) -> bool:
    too_short = len(words) < _SHORTEST_WORD and words.isascii() and words.isalpha()
    return not (too_short or words.isdecimal())


def full_date(text: str, now: datetime) -> datetime | None:
    """Return the start of the day, if a text is just a day, a month and a year. Run it in a thread."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        try:
            return datetime.combine(date.fromisoformat(text), time(), now.tzinfo)
        except ValueError:
            raise RefusalError(
                tr("There is no day {day}. Write year-month-day, as in 2025-03-01.", day=text)
            ) from None
    if len(text) > LONGEST or not re.search(r"\d{4}", text):
        return None
    from dateparser.date import DateDataParser  # Imported only if used: it takes a third of a second.

    settings: dict[str, Any] = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    try:
        found = DateDataParser(LANGUAGES, settings=settings).get_date_data(text).date_obj
    except (ValueError, OverflowError):
        return None
    return datetime.combine(found.date(), time(), now.tzinfo) if found else None
