"""Sees repeats, and the plainest contradictions, with no model. The rest is left to a model or the person."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from zlib import crc32

from memory.index.documents import stems
from memory.kinds.facts import Relation
from memory.records import Fact
from memory.words import fold, words_of

# Whole English sentences about things of which a person has one at a time.
_SINGLE = re.compile(
    r"(?:(?:i|we|user) )?(?:now |currently |still )?(?:my )?"
    r"(?:(?P<home>lives? in)|(?P<employer>works? (?:at|for))|(?P<name>name(?: is|'s))"
    r"|(?P<other>favorite \w+|birthday|time ?zone) is(?: now)?) "
    r"(?!(?:a|an|the|my|home|night|\d+)\b)(?P<value>[\w'&-]+(?: [\w'&-]+){0,2}?)(?: now| these days)?[.!]*"
)
_LIKING = re.compile(r"(?:like|love|enjoy|adore|prefer)(?:s|d|ed)?|into|fan")
_DISLIKING = re.compile(r"(?:hate|dislike|detest|despise|loathe)[sd]?")
_DENIAL = re.compile(r"n't\b|\b(?:not|no longer|never|dont|quit|stopped|gave up)\b|不")
_FILLERS = re.compile(
    r"\b(?:do|does|is|are)n't\b|'(?:m|ve|s)\b|不"
    r"|\b(?:i|my|user|the|a|an|am|is|are|of|do|does|not|no longer|never|dont|quit|stopped|gave up|now|these days"
    r"|any ?more|really|actually|absolutely|just|still|so|very|much|big|huge|(?:please )?remember(?: that)?)\b"
)
_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")


class Statement(NamedTuple):
    subject: str  # Only facts with the same subject can repeat or plainly contradict each other.
    value: tuple[str, ...]
    denied: bool = False
    single: bool = False


def statement_of(text: str, speaker: str = "") -> Statement:
    plain = fold(text).removeprefix(f"{fold(speaker)} ") if speaker else fold(text)
    plain = re.sub(r"\b(?:can't|cannot) stand\b", "hate", plain).replace("favourite", "favorite")
    denied = len(_DENIAL.findall(plain)) % 2 == 1
    if single := _SINGLE.fullmatch(re.sub(r"(?:do(?:es)?(?:n't| not)|no longer) | any ?more", "", plain)):
        subject = single["other"] or next(name for name in ("home", "employer", "name") if single[name])
        return Statement(subject, (single["value"],), denied, single=True)
    words = [bare for word in _FILLERS.sub(" ", plain).split() if (bare := word.strip(".,;:!?。！"))]
    value = tuple("like" if _LIKING.fullmatch(w) or _DISLIKING.fullmatch(w) else _stem(w) for w in words)
    subject = " ".join(sorted(word for word in value if not any(map(str.isdigit, word))))
    return Statement(f"{crc32(subject.encode()):x}", value, denied != any(map(_DISLIKING.fullmatch, words)))


class StatementComparer:
    """Compares facts for `memory.kinds.facts`."""

    def subject_of(self, fact: Fact) -> str:
        return statement_of(fact.text, fact.speaker).subject

    def relation(self, new: Fact, old: Fact) -> Relation:
        one, other = statement_of(new.text, new.speaker), statement_of(old.text, old.speaker)
        if (one.subject, one.value) == (other.subject, other.value):
            return Relation.REPEATS if one.denied == other.denied else Relation.CONTRADICTS
        if not one.single or one.subject != other.subject or one.denied or other.denied:
            return Relation.UNSURE
        ours, theirs = one.value[0], other.value[0]
        if one.subject == "home" and (ours in _countries()) != (theirs in _countries()):
            return Relation.UNSURE  # A town and its country.
        # A name and its short form, or a town and its district, can both hold.
        overlap = any(a.startswith(b) or b.startswith(a) for a in words_of(ours) for b in words_of(theirs))
        return Relation.UNSURE if overlap else Relation.RIVALS


@cache
def _countries() -> frozenset[str]:
    lines = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8").splitlines()
    names = [fold(line.split("\t")[1]) for line in lines if "\t" in line]
    return frozenset([*names, "england", "scotland", "wales"])


def _stem(word: str) -> str:
    stem = stems(word) if word.isascii() and word.isalpha() else ()
    return f"~{min(stem):x}".translate(_NO_DIGITS) if stem else word
