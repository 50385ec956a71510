"""Dates as people write them, in several languages. These calls take tens of milliseconds: run them in a thread."""

import re
from datetime import datetime, time, timedelta
from typing import Any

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


def _could_be_a_date(words: str) -> bool:
    too_short = len(words) < _SHORTEST_WORD and words.isascii() and words.isalpha()
    return not (too_short or words.isdecimal())
