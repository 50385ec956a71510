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
    from dateparser.date import DateDataParser  # Imported only if used: it takes a third of a second.
    from dateparser.search import search_dates

    text = text[:LONGEST]
    for pattern, known in _REWORDED.items():
        text = re.sub(pattern, known, text, flags=re.IGNORECASE)
    settings: dict[str, Any] = {
        "RELATIVE_BASE": now.replace(tzinfo=None),
        "PREFER_DATES_FROM": "past",
        "PREFER_DAY_OF_MONTH": "first",
    }
    parser = DateDataParser(LANGUAGES, settings=settings)
    try:
        if day := _ISO_DAY.search(text):
            found = datetime.fromisoformat(day[0])
        elif text.strip().isdecimal():
            return None  # A number with no unit.
        elif not (found := parser.get_date_data(text).date_obj):
            # One language at a time, because its own guess at a short text's language is poor.
            named = [one for language in LANGUAGES for one in search_dates(text, [language], settings) or []]
            likely = [
                one
                for one in named
                if len(one[0]) >= _SHORTEST_WORD or not (one[0].isascii() and one[0].isalpha())
            ]
            if not (likely := [one for one in likely if not one[0].isdecimal()]):
                return None
            text, found = max(likely, key=lambda one: len(one[0]))
        if found == settings["RELATIVE_BASE"] and parser.get_date_data(text).period == "week":
            found -= timedelta(days=found.weekday())  # It reads "this week" as now.
    except (ValueError, OverflowError):
        return None
    start: datetime = found if found.tzinfo else found.replace(tzinfo=now.tzinfo)
    if (now - start) % timedelta(days=1) == timedelta(0):  # "Today" and "3 days" reach back to a day's start.
        start = datetime.combine(start.date(), time(), start.tzinfo)
    return start if start.year > 1970 and start <= now else None
