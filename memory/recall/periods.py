"""The days that a question is about: "last March", "two weeks ago", "on 3 May 2024". English only."""

import re
from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple

from memory.index.documents import MONTHS

TOLD_WITHIN = timedelta(days=7)  # People tell of a thing in the days after it.

_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_NAMED = re.compile(
    r"\b(?P<lead>(?:in|last|this|of|during|since|early|late) )?"
    r"(?:(?P<before>\d\d?)(?:st|nd|rd|th)? (?:of )?)?"
    rf"(?P<month>{_MONTH})\b\.?(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? (?P<year>(?:19|20)\d\d)\b)?"
)
_NUMERIC = re.compile(r"\b((?:19|20)\d\d)-(\d\d)-(\d\d)\b")
_DOTTED = re.compile(r"\b(\d\d?)\.(\d\d?)\.((?:19|20)\d\d)\b")
_AGO = re.compile(rf"\b(\d{{1,2}}|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago\b")
_LAST = re.compile(rf"\blast (weekend|week|month|year|{'|'.join(_WEEKDAYS)})\b")
_YEAR = re.compile(r"\b(?:in|during) ((?:19|20)\d\d)\b")


class Period(NamedTuple):
    first: date
    last: date
    any_year: bool = False

    def covers(self, day: date) -> bool:
        if self.any_year:
            return (day - self.first).days % 365.25 <= (self.last + TOLD_WITHIN - self.first).days
        return self.first - timedelta(days=1) <= day <= self.last + TOLD_WITHIN


def period_in(folded: str, today: date) -> Period | None:
    try:
        return _absolute(folded, today) or _relative(folded, today)
    except ValueError:  # Such as 31 February.
        return None


def _absolute(text: str, today: date) -> Period | None:
    if numeric := _NUMERIC.search(text):
        return _around(date(*map(int, numeric.groups())), 0)
    if dotted := _DOTTED.search(text):
        return _around(date(*map(int, dotted.groups()[::-1])), 0)
    for named in _NAMED.finditer(text):
        day = int(named["before"] or named["after"] or 0)
        if day or named["year"] or named["lead"]:  # Alone, "may" is a verb and "April" a name.
            month = [name[:3] for name in MONTHS].index(named["month"][:3]) + 1
            passed = month < today.month if named["lead"] == "last " else month <= today.month
            year = int(named["year"] or (today.year if passed else today.year - 1))
            first, last = date(year, month, day or 1), date(year, month, day or monthrange(year, month)[1])
            return Period(first, last, any_year=not named["year"] and named["lead"] not in ("last ", "this "))
    if whole := _YEAR.search(text):
        return Period(date(int(whole[1]), 1, 1), date(int(whole[1]), 12, 31))
    return None


def _relative(text: str, today: date) -> Period | None:
    if ago := _AGO.search(text):
        unit = _DAYS[ago[2]]
        return _around(today - timedelta(days=unit * (_COUNTS.get(ago[1]) or int(ago[1]))), unit // 2)
    if last := _LAST.search(text):
        if last[1] in _WEEKDAYS:
            return _around(today - timedelta(days=(today.weekday() - _WEEKDAYS.index(last[1])) % 7 or 7), 0)
        if last[1] == "year":
            return Period(date(today.year - 1, 1, 1), date(today.year - 1, 12, 31))
        if last[1] == "month":
            end = today.replace(day=1) - timedelta(days=1)
            return Period(end.replace(day=1), end)
        monday = today - timedelta(days=today.weekday())
        return Period(monday - timedelta(days=7), monday - timedelta(days=1))
    return _around(today - timedelta(days=1), 0) if "yesterday" in text else None


def _around(day: date, slack: int) -> Period:
    return Period(day - timedelta(days=slack), day + timedelta(days=slack))
