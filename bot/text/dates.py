"""Dates as people write them, in several languages. These calls take tens of milliseconds: run them in a thread."""

import re
from datetime import datetime, time, timedelta
from typing import Any

LANGUAGES = ["en", "es", "pt", "fr", "de", "it", "nl", "pl", "tr", "ru", "id", "ja", "zh", "ko"]
LONGEST = 300
_SHORTEST_WORD = 4  # A shorter word, such as "may" or "sat", is seldom meant as a date.
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def start_of_period(text: str, now: datetime) -> datetime | None:
    """Return when the past period that a text names begins: "5d", "since Monday", "2026-03-01"."""
    import dateparser  # Imported only if used: it takes a third of a second.
    from dateparser.search import search_dates

    text = text[:LONGEST]
    settings: dict[str, Any] = {
        "RELATIVE_BASE": now.replace(tzinfo=None),
        "PREFER_DATES_FROM": "past",
        "PREFER_DAY_OF_MONTH": "first",
    }
    try:
        if day := _ISO_DAY.search(text):
            found = datetime.fromisoformat(day[0])
        elif text.strip().isdecimal():
            return None  # A number with no unit.
        elif not (found := dateparser.parse(text, languages=LANGUAGES, settings=settings)):
            # One language at a time, because its own guess at a short text's language is poor.
            named = [one for language in LANGUAGES for one in search_dates(text, [language], settings) or []]
            likely = [
                one
                for one in named
                if len(one[0]) >= _SHORTEST_WORD or not (one[0].isascii() and one[0].isalpha())
            ]
            if not (likely := [one for one in likely if not one[0].isdecimal()]):
                return None
            found = max(likely, key=lambda one: len(one[0]))[1]
    except (ValueError, OverflowError):
        return None
    start: datetime = found if found.tzinfo else found.replace(tzinfo=now.tzinfo)
    if (now - start) % timedelta(days=1) == timedelta(0):  # "Today" and "3 days" reach back to a day's start.
        start = datetime.combine(start.date(), time(), start.tzinfo)
    return start if start.year > 1970 and start <= now else None
