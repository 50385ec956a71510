"""Finds the words that name a time, as parts such as a day and a clock time. It knows no calendar."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memory.dates import zones
from memory.dates.vocabulary import LANGUAGES, Term, plain_text, terms

# These patterns read the names of terms, each followed by a space. A number that was spelled out begins with w.
UNIT = "second|minute|hour|h|day|week|month|year"
AMOUNT = rf"(?:w?(\d+(?:\.\d+)?) )?(?:past )?(?:(?:and )?(\+\S+) )?({UNIT}) (?:(?:and )?(\+\S+) |:(\d+) )?"
_NEXT_SMALLER = [
    ("week", "day"),
    ("day", "hour"),
    ("day", "h"),
    ("hour", "minute"),
    (" h", "minute"),
    ("minute", "second"),
]
_SMALLER_AMOUNT = "|".join(rf"(?<={unit} )(?:and )?w?\d+ {smaller} " for unit, smaller in _NEXT_SMALLER)
_AMOUNTS = rf"{AMOUNT}(?:singular )?(?:(?:{_SMALLER_AMOUNT})(?!singular))*"
_PART_OF_DAY = "(?P<name>dawn|morning|noon|afternoon|evening|night|midnight) "
_HOUR = r"w?(?P<hour>\d\d?)(?:(?P<mark>[:.]?)(?P<minute>[0-5]\d)(?::[\d.]+)?)? "
_MINUTES = (
    r"(?:(?:and )?(?P<fraction>\+\S+) |:(?P<more>\d+) (?P<ago>ago )?|and w?(?P<and>[1-5]\d|5) (?:minute )?)?"
)
_LESS = r"(?:less (?P<less>\+0.25|w?\d\d?) (?:minute )?)?"
_YEAR = r"(?:(?P<year>(?:19|20)\d\d) (?!oclock|h ))?"
_WEEKDAY = r"(?:maybe )?weekday\d "


class Rule(NamedTuple):
    slot: str  # A phrase fills each slot once. Words that would fill it again are text.
    pattern: re.Pattern[str]
    weak: bool  # After another part, its words may as well be the first of the text.


def _rule(slot: str, pattern: str, *, weak: bool = False) -> Rule:
    return Rule(slot, re.compile(pattern), weak)


# The first that matches counts.
RULES = [
    _rule("repeat", rf"(?:maybe )?every (?:w?(?P<count>\d+) (?:other )?)?(?P<unit>{UNIT}) "),
    _rule("repeat", rf"w?(?P<count>\d+) (?P<unit>{UNIT}) each "),
    _rule(
        "repeat",
        r"every (?:w(?P<count>2) other )?(?=maybe weekday|weekday|weekend|nth|month\d|morn|noon|aft|eve|nig)",
    ),
    _rule(
        "span", rf"(?P<back>before |(?:last|past) (?=w?\d)|past |last (?=hour|day))(?P<amounts>{_AMOUNTS})"
    ),
    _rule("span", rf"(?P<on>in )(?P<amounts>{_AMOUNTS})(?:later )?"),
    _rule("span", rf"(?=w?\d|\+)(?P<amounts>{_AMOUNTS})(?:(?P<on>later )|(?P<back>ago |past ))"),
    _rule("span", rf"(?P<bare>)(?=w?\d|\+)(?P<amounts>{_AMOUNTS})"),
    _rule("date", r"date(?:(?P<year>\d{4})-)?(?P<month>\d+)-(?P<day>\d+) "),
    _rule("date", r"pair(?P<first>\d+)-(?P<second>\d+)-(?P<year>\d+) "),
    _rule("date", r"pair(?P<first>\d+)-(?P<second>\d+) ", weak=True),
    _rule("date", r"(?P<first>\d\d?)\.(?P<second>\d\d?) (?=at \d)"),
    _rule("date", rf"(?:nth)?(?P<day>\d\d?) month(?P<month>\d+) {_YEAR}"),
    _rule("date", rf"month(?P<month>\d+) (?:nth)?(?P<day>\d\d?) (?!am |pm |oclock ){_YEAR}"),
    _rule("date", r"nth(?P<day>\d+) ", weak=True),
    _rule("date", r"(?P<day>\d\d?) (?=at \d)"),  # Friday 14 at 10:00
    _rule("day", r"day=(?P<count>-?\d) "),
    _rule("stretch", r"(?P<unit>week|month|year)=(?P<count>-?\d) "),
    _rule("stretch", r"(?P<which>next|last|this) (?P<unit>week|month|year) "),
    _rule("stretch", r"(?P<unit>week|month|year) (?P<which>next|last) "),
    _rule(
        "weekday",
        r"(?:(?P<which>next|last|this) |every )?"
        rf"(?P<days>weekend |{_WEEKDAY}(?:(?:and |to )?(?:every )?{_WEEKDAY})*)"
        r"(?:(?P<after>next|last) (?!week |month |year ))?",
    ),
    _rule(
        "clock",
        r"(?:at )?(?P<lead>\+\S+|w\d+|\d+(?= minute| past| before)) (?:minute )?(?P<side>past|before|to) "
        rf"{_HOUR}(?P<oclock>oclock |h )?",
    ),
    _rule("clock", rf"(?:at )?(?P<half_to>half_to ){_HOUR}(?P<oclock>oclock )?"),
    _rule(
        "clock",
        r"(?=at |\d+:|\S+ (?:oclock|h|am|pm|noon|midnight|at [a-z]+) )"
        rf"(?:at )?{_HOUR}(?P<oclock>oclock |h )?{_MINUTES}{_LESS}",
    ),
    _rule("clock", rf"(?!w){_HOUR}", weak=True),
    _rule("minutes", r"w?(?P<count>[0-5]\d) ", weak=True),
    _rule("half", r"(?P<name>am|pm) "),
    _rule(
        "part",
        r"(?:(?:at )?(?:evening|night) (?=(?:at )?midnight))?"
        rf"(?P<attached>at |in )?{_PART_OF_DAY}(?:and (?P<fraction>\+\S+) )?",
    ),
]
_MONTH = re.compile(r"(?:in |last )?month(?P<month>\d+) (?:(?P<year>\d{4}) )?$|months(?P<y>\d+)-(?P<m>\d+) $")

DAYS = frozenset({"span", "date", "day", "stretch", "weekday"})
TIMES = frozenset({"clock", "minutes", "half", "part"})
# What shows that the words go on to say more about the time than was read: "9 to 10", "every day until May".
_ANOTHER_TIME = re.compile(r"(?:and|to|until|since|unclear) (?:at )?(?:\d|w(?!1 )\d)|less w?[\d+]")
_ANOTHER_DAY = re.compile(
    r"unclear |until |since |last (?:day|weekday)"
    r"|(?:and|to) (?:at )?(?:nth|day=|(?:maybe )?weekday|month\d|morn|noon|aft|eve|nig)"
)
_ORDINARY_WORDS = re.compile(r"(?:(?:at|in|to|and|this|w1) )*")  # Any text may begin with these.
_ZONE = re.compile(
    r" ?(?:\((?P<closed>[^()]{1,40})\)|(?P<sure>(?i:utc|gmt) ?[-+]\d\d?(?::?\d\d)?|\+\d\d:?\d\d|-\d{4}|(?<=\d)Z"
    r"|(?:(?<=T\d\d:\d\d)|(?<=:\d\d:\d\d))-\d\d:\d\d|[A-Z][A-Za-z]+/[\w/+-]+|[A-Z]{3,4}|ET|"
    r"(?i:utc|gmt|[ecmp][sd]t|ces?t|[bj]st))"
    r"|(?P<place>(?:[A-Z]\w+ )?\w+(?= time))(?: time)"
    r"|(?:heure |hora |horário |(?<=hora ))d[eo] (?P<of>[A-Z]\w+)"
    r"|(?P<weak>[CMP]T|pt|Central|Mountain|(?i:eastern|pacific)))(?:(?<=\))|(?![\w'’]))"
)
_INSIDE_A_WORD = re.compile(r"(?<=[a-z\d])(?!z\b)[a-z\d]")  # But 10:00Z ends in a zone.

Parts = dict[str, re.Match[str]]


class Phrase(NamedTuple):
    """One way to take the words at a position."""

    parts: Parts
    end: int
    language: str
    zones: Sequence[str] = ()  # Those that it may name.

    def field(self, slot: str, name: str) -> str | None:
        return self.parts[slot].groupdict().get(name) if slot in self.parts else None


class Parse(NamedTuple):
    phrases: list[Phrase]  # Shortest first. More than one if the last words may as well be text.
    rest: str  # The terms after the longest.
    known_until: int  # Where the first word that says nothing of time begins.


def best_parse(text: str, language: str) -> Parse:
    """Parse a text's start in the person's language, unless another surely reads on past every word known in that."""
    plain = plain_text(text)
    best = parse(text, plain, 0, language)
    reach = best.known_until if best.phrases else 0
    for other in LANGUAGES:
        if other != language and reach < len(text):
            found = parse(text, plain, 0, other)
            if found.phrases and found.phrases[0].end > reach:
                best, reach = found, found.known_until
    return best


def parse(text: str, plain: str, start: int, language: str) -> Parse:
    found, known_until = terms(plain, start, language)
    while found and found[0].name == "since":
        del found[0]
    phrase, shorter = Phrase({}, start, language), list[Phrase]()
    while True:
        names = _names(found)
        if step := _zone(text, phrase):
            longer, weak = step
            found, known_until = terms(plain, longer.end, language)
        elif step := _next_part(phrase, found, names, plain):
            longer, weak = step
            del found[: next(reversed(longer.parts.values()))[0].count(" ")]
        else:
            break
        # A sure part shows that the weak ones before it were meant.
        shorter = [*shorter, phrase] if weak else []
        phrase = longer
        if is_elapsed(phrase.parts) and phrase.field("span", "bare") is not None:
            return Parse([phrase], _names(found), known_until)  # It may go on, as in "15 minutes before 3pm".
        if is_elapsed(phrase.parts) or (
            phrase.zones and text[phrase.end - 1] == ")" and DAYS & phrase.parts.keys()
        ):
            return Parse([phrase], "", phrase.end)
    return Parse([*shorter, phrase] if phrase.parts else [], names, known_until)


def goes_on(parsed: Parse) -> bool:
    """Return whether the words after a phrase say more about its time."""
    slots = parsed.phrases[-1].parts.keys()
    is_open = "repeat" in slots or not TIMES & slots
    return bool(_ANOTHER_TIME.match(parsed.rest) or (is_open and _ANOTHER_DAY.match(parsed.rest)))


def may_go_on(parsed: Parse, phrase: Phrase, text: str) -> bool:
    """Return whether the text after a phrase with no clock time may give one, in words that are not read."""
    if "clock" in phrase.parts or is_elapsed(phrase.parts):
        return False
    return (
        phrase is not parsed.phrases[-1] or text[:1].isdigit() or not _ORDINARY_WORDS.fullmatch(parsed.rest)
    )


def is_elapsed(parts: Parts) -> bool:
    """Return whether a phrase counts hours or less, which pass evenly even when the clocks change."""
    return "span" in parts and bool(re.search(r"\b(?:second|minute|hour|h)\b", parts["span"][0]))


def whole_month(text: str, language: str) -> tuple[int | None, int] | None:
    """Return the year, if any, and the month that a whole text names."""
    for tried in (language, *LANGUAGES):
        found, end = terms(plain_text(text), 0, tried)
        if end == len(text) and (month := _MONTH.match(_names(found).removeprefix("since "))):
            year = month["year"] or month["y"]
            return int(year) if year else None, int(month["month"] or month["m"])
    return None


def _names(found: Sequence[Term]) -> str:
    return "".join(f"{term.name} " for term in found)


def _next_part(phrase: Phrase, found: Sequence[Term], names: str, plain: str) -> tuple[Phrase, bool] | None:
    """Return a phrase with its next part, and whether that part is weak."""
    parts = phrase.parts
    for rule in RULES:
        if rule.slot in parts or not (match := rule.pattern.match(names)):
            continue
        count = match[0].count(" ")
        end = found[count - 1].end
        cuts_a_word = count == len(found) and _INSIDE_A_WORD.match(plain, end)
        if not cuts_a_word and (weak := _fit(phrase, rule, match)) is not None:
            return phrase._replace(parts={**parts, rule.slot: match}, end=end), weak
    return None


def _fit(phrase: Phrase, rule: Rule, match: re.Match[str]) -> bool | None:
    """Return None if a part cannot follow these, or else whether its words may as well be text."""
    parts = phrase.parts
    last, days, times = next(reversed(parts), None), DAYS & parts.keys(), TIMES & parts.keys()
    weak = rule.weak or "maybe" in match[0]
    match rule.slot:
        case "span" if "bare" in match.groupdict():
            # There, "2h" is two o'clock.
            is_a_clock = phrase.language in ("fr", "pt", "es", "de") and re.match(r"\S+ h ", match[0])
            return None if parts or is_a_clock else False
        case "span" if "repeat" in parts:
            return None
        case "repeat":
            return None if days and weak else bool(parts) and (weak or bool(days and times))
        case "minutes":
            clock = parts["clock"] if last == "clock" else None
            return (
                True
                if clock and re.fullmatch(r"at \S{1,3} |(?:at )?\S{1,3} (?:oclock|h) ", clock[0])
                else None
            )
        case "half":
            return False if last in ("clock", "minutes") and 1 <= int(parts["clock"]["hour"]) <= 12 else None
        case "clock":
            return None if weak and not parts else weak
        case "part":
            return last in ("clock", "minutes", "half") and not match["attached"]
    if is_elapsed({rule.slot: match}) and parts:
        return None
    if days and times:  # Only "Friday" leaves open which Friday.
        return True if days == {"weekday"} and rule.slot != "day" else None
    if rule.slot == "weekday" and days - {"stretch", "span"}:
        return True
    if days & {"day", "date", "span"} and rule.slot in ("day", "date", "span"):
        return None
    return weak and bool(times or (rule.weak and "weekday" in days))


def _zone(text: str, phrase: Phrase) -> tuple[Phrase, bool] | None:
    """Return a phrase with the zone that follows its time of day, and whether that may as well be text."""
    if (
        phrase.zones
        or next(reversed(phrase.parts), None) not in TIMES
        or not (found := _ZONE.match(text, phrase.end))
    ):
        return None
    typed = next(filter(None, found.groups()))
    named = zones.abbreviated(typed) if found["sure"] and typed.isalpha() else zones.named(typed)
    # "est" is a French word, and a CT scan is no time zone.
    weak = bool(found["weak"]) or (typed.islower() and typed.isalpha() and phrase.language != "en")
    return (phrase._replace(end=found.end(), zones=named), weak) if named else None
