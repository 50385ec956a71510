"""The words for days and times in the translated languages, as terms that all of them share."""

import re
from functools import cache
from typing import NamedTuple

from babel import Locale

from memory.words import fold

# Each term, with the pattern that spells it. Weekdays, months and parts of the day come from CLDR.
#   day1      tomorrow; week1 is next week       h      "hours" or "o'clock", where one word is both
#   next      as in "next Monday"                +0.5   a half, and so on
#   but       as in "ten to nine"                ""     joins other terms and means nothing
#   unclear   speaks of a time that is not read
_SPELLINGS = {
    "es": {
        "day-1": "ayer", "day0": "hoy|esta(?= tarde| noche)", "day1": "mañana", "day2": "pasado mañana",
        "day0 morning2": "esta mañana", "morning2": "(?:por|en) la mañana|temprano",
        "midnight": "medianoche", "day-1 night1": "anoche",
        "week0": "esta semana", "week1": "próxima semana|semana (?:próxima|que viene)",
        "next": "próximo|que viene", "in": "en|dentro de", "at": "(?:a|sobre|hacia|para) las?",
        "minutes": "min(?:utos?)?", "h": "horas?|hs?", "days": "días?", "weeks": "semanas?",
        "+0.5": "media", "+0.25": "(?:un )?cuarto", "and": "y|con", "but": "menos",
        "": "el|este|(?:en )?la|del?|desde|al?|por",
    },
    "pt": {
        "day-1": "ontem", "day0": "hoje|n?esta(?= manhã| tarde| noite)", "day1": "amanhã", "day2": "depois de amanhã",
        "morning1": "(?:de manhã )?cedo", "week0": "n?esta semana", "week1": "próxima semana|semana que vem",
        "next": "próxim[oa]|que vem", "in": "em|daqui(?: a)?|dentro de", "at": "às|pelas|à(?= uma| 1)",
        "minutes": "min(?:utos?)?", "h": "horas?|hs?", "days": "dias|dia(?! \\d)", "weeks": "semanas?",
        "+0.5": "meia", "and": "e", "but": "menos|para as",
        "": "n?[oa]|n?est[ea]|d[eoa]|desde|ao|pela|(?:no )?dia(?= \\d)",
    },
    "fr": {
        "day-1": "hier", "day0": "aujourd'hui|ce(?= matin| midi| soir)|cet", "day1": "demain",
        "day2": "après[- ]demain", "week0": "cette semaine", "week1": "semaine prochaine",
        "next": "prochain", "in": "dans|d'ici", "at": "à|vers",
        "minutes": "min(?:utes?)?|mn", "h": "heures?|h", "days": "jours?", "weeks": "semaines?",
        "+0.5": "demie?", "+0.5 h": "une demi[- ]heure", "+0.25": "(?:un )?quart",
        "+0.75": "trois quarts", "and": "et", "but": "moins",
        "": "l[ea']|d[eu']|ce|au|depuis|dans l[a']",
        "morning1": "matinée|tôt(?: le matin)?", "evening1": "(?:en )?soirée", "unclear": "en huit|en quinze",
    },
    "de": {
        "morning1": "früh|(?:(?<=heute )|(?<=gestern )|(?<=tag )|(?<=woch )|am )morgen",
        "day-1": "gestern", "day0": "heute", "day1": "morgen", "day2": "übermorgen",
        "week0": "diese woche", "week1": "(?:nächste|kommende) woche", "next": "(?:nächste|kommende)[nr]",
        "in": "in", "at": "um|gegen", "oclock": "uhr", "h": "h",
        "minutes": "min(?:uten?)?", "hours": "stunden?|std\\.?", "days": "tag(?:en)?", "weeks": "wochen?",
        "+0.5": "halb|einer halben", "+0.25": "viertel", "+0.25 hours": "einer viertelstunde",
        "1.5": "anderthalb|eineinhalb", "and": "und", "but": "vor|nach|dreiviertel",
        "": "am|den|diesen|seit|(?:in )?der",
    },
    "ja": {
        "day-1": "昨日", "day0": "今日|本日|きょう", "day1": "明日|あした|あす", "day2": "明後日|あさって",
        "day0 morning1": "今朝", "day0 night1": "今夜|今晩", "night1": "晩", "noon": "お?昼", "am": "午前中",
        "week0": "今週", "week1": "来週", "week2": "再来週", "next": "次の|今度の",
        "in": "あと", "later": "後", "oclock": "時(?:頃|ごろ)?",
        "minutes": "分間?", "hours": "時間", "days": "日間?", "weeks": "週間",
        "+0.5": "半", "but": "前", "unclear": "[今来]月の?\\d+", "": "の|に|は|から|今から",
    },
    "zh": {
        "day-1": "昨天", "day0": "今天", "day1": "明天", "day2": "后天", "day3": "大后天",
        "day0 morning1": "今早", "day0 evening1": "今晚", "day1 morning1": "明早", "day1 evening1": "明晚",
        "morning1": "早晨|一早", "evening1": "傍晚", "weekday6": "(?:周|星期)天",
        "week0": "(?:这个?|本)(?=周|星期)", "week1": "下个?(?:(?=(?:周|星期)[一二三四五六日天])|周|星期)",
        "in": "再?过", "later": "[以之]?后", "oclock": "[点點]钟?整?|时",
        "minutes": "分钟?", "hours": "小时|钟头", "days": "天", "weeks": "周|星期",
        "+0.5": "半", "+0.25": "一刻钟?", "+0.75": "三刻", "but": "差|前", "unclear": "下个?月\\d+",
        "": "的|在|个|从|以来",
    },
}  # fmt: skip
_COUNTED = [*range(1, 13), 15, 20, 30, 40, 50]
_NUMBERS = {
    "es": "un[ao]? dos tres cuatro cinco seis siete ocho nueve diez once doce "
    "quince veinte treinta cuarenta cincuenta",
    "pt": "uma? dois|duas três quatro cinco seis sete oito nove dez onze doze "
    "quinze vinte trinta quarenta cinquenta",
    "fr": "une? deux trois quatre cinq six sept huit neuf dix onze douze quinze vingt trente quarante cinquante",
    "de": "ein(?:s|e[mr]?)? zwei drei vier fünf sechs sieben acht neun zehn elf zwölf "
    "fünfzehn zwanzig dreißig vierzig fünfzig",
}
_HAN_DIGITS = dict(zip("零一二两三四五六七八九", "01223456789", strict=True))
_NUMBER = re.compile(
    r"(?P<digits>\d{1,4}(?:[.,:]\d{1,2}){0,2})(?![\d/])(?:er|\.(?= ))?"
    r"|(?P<han>[零一二两三四五六七八九十]{1,3}(?=[時时点點分个小日天周週星])|(?<=点)[二三四五]?十五?)"
)
_YEAR_FIRST = re.compile(r"(?:(?P<y>\d{4})[-/年])?(?P<m>\d\d?)(?:月|(?(y)[-/]|/))(?P<d>\d\d?)[日号]?")
_DAY_FIRST = re.compile(r"(?P<d>\d\d?)(?:/|\.(?=\d\d?\.))(?P<m>\d\d?)(?:[./](?P<y>\d{4})|\.)?(?![\d/])")
_GAP = re.compile(r"[\s,、]*")
_UNKNOWN = re.compile(r"[a-z]+|.")
_MOST_TERMS = 24


class Term(NamedTuple):
    # A key of _SPELLINGS, a number, "weekday0", "month1", "date2026-3-1", a part of the day, or "?".
    name: str
    end: int  # Where its words end in the text.


def terms(text: str, language: str) -> list[Term]:
    """Return the terms with which a text begins. A word that says nothing of time is "?"."""
    plain, position = _plain(text), 0
    found: list[Term] = []
    while len(found) < _MOST_TERMS and (gap := _GAP.match(plain, position)) and gap.end() < len(plain):
        names, position = _term_at(plain, gap.end(), language)
        found += [Term(name, position) for name in names.split()]
    return found


def hours_of(part_of_day: str, language: str) -> tuple[int, int]:
    """Return the hours at which a part of the day begins and ends."""
    fixed = {"am": (0, 12), "pm": (12, 24), "noon": (12, 13), "midnight": (24, 25)}
    if part_of_day in fixed:
        return fixed[part_of_day]
    rule = Locale(language).day_period_rules[None][part_of_day][0]
    start, end = rule["from"] // 3600, rule["before"] // 3600
    return (start if start < end else 0), end


def _term_at(plain: str, start: int, language: str) -> Term:
    """Return the longest term that is spelled at a position."""
    found = [
        Term(name, word.end())
        for name, pattern in _patterns(language)
        if (word := pattern.match(plain, start))
    ]
    if number := _NUMBER.match(plain, start):
        value = _from_han(number["han"]) if number["han"] else number["digits"].replace(",", ".")
        found.append(Term(value, number.end()))
    day_first = _DAY_FIRST.match(plain, start) if language in _NUMBERS else None
    if day := day_first or _YEAR_FIRST.match(plain, start):
        found.insert(0, Term(f"date{day['y'] or ''}-{day['m']}-{day['d']}", day.end()))
    unknown = _UNKNOWN.match(plain, start)
    return max(found, key=lambda term: term.end, default=Term("?", unknown.end() if unknown else len(plain)))


@cache
def _patterns(language: str) -> list[tuple[str, re.Pattern[str]]]:
    """Return each term with a pattern for it. Of two that match the same words, the earlier counts."""
    locale = Locale(language)
    spelled = [(half, rf"(?:(?<=\d)|(?<=\d )){half[0]}\.? ?m\.?") for half in ("am", "pm")]
    spelled += _SPELLINGS[language].items()
    for number, word in zip(_COUNTED, _NUMBERS.get(language, "").split(), strict=False):
        spelled += [(str(number), word), ("unclear", f"(?:{word})-[a-z-]+")]  # No guess at "dix-huit".
    for day, name in locale.days["format"]["wide"].items():
        short = locale.days["format"]["abbreviated"][day].rstrip(".")
        if language != "zh":  # Elsewhere it is also an everyday word, so it counts only before a time.
            short = rf"^{short}\.?(?= (?:um )?\d)"
        spelled.append((f"weekday{day}", f"{name}|{short}|{re.sub('-feira$|(?<=曜)日', '', name)}"))
    if language in _NUMBERS:
        spelled += [
            (f"month{month}", re.escape(name.rstrip(".")) + r"\.?")
            for width in ("wide", "abbreviated")
            for month, name in locale.months["format"][width].items()
        ]
    parts = [
        (part, re.escape(name))
        for context in locale.day_periods.values()
        for width in ("wide", "abbreviated")
        for part, name in context[width].items()
        if part not in ("am", "pm") or language not in _NUMBERS
    ]
    # French has one word for morning and night, and Chinese one for "pm" and the afternoon.
    spelled += sorted(parts, key=lambda item: item[0].startswith(("night", "am", "pm")))
    return [
        (name, re.compile(rf"(?:{_plain(pattern)})(?:(?<![a-z])|(?![a-z]))")) for name, pattern in spelled
    ]


def _from_han(numeral: str) -> str:
    digits = "".join(_HAN_DIGITS.get(character, character) for character in numeral)
    tens, ten, ones = digits.partition("十")
    return f"{tens or 1}{ones or 0}" if ten else digits


def _plain(text: str) -> str:
    """Return a text folded, with each character in its place."""
    return "".join(folded if len(folded := fold(character)) == 1 else character for character in text)
