"""What a fact claims, so that repeats and plain contradictions are seen with no model. English only."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from zlib import crc32

from bot.learning.statements import classify
from memory.facts import Relation
from memory.index.documents import stems
from memory.records import Fact
from memory.words import WORD, fold, words_of

_SELF = (
    r"(?:^|\b(?:i|we|user)(?:'m|'ve| am| have| is| has)? )(?:(?:now|currently|just|recently|still|actually"
    r"|also|don't|do not|doesn't|no longer) )*"
)
_MY = r"(?:^|\b(?:my|user's) )(?:new |current )?"
_VALUE = (
    r"(?P<value>[^,.;!]+?)(?= (?:now|these days|anymore|any more|instead|and|as|with|since|but|last"
    r"|this)\b|[,.;!]|$)"
)
# Things of which a person has one at a time.
_SINGLE = [
    ("name", re.compile(rf"(?:{_MY}name(?: is|'s) |\bcall me |\bi go by |我叫){_VALUE}")),
    (
        "employer",
        re.compile(
            rf"{_SELF}(?:work(?:s|ing)? (?:at|for)|started (?:working )?at) (?!(?:night|home|a|an|the"
            rf"|my|\d+)\b){_VALUE}"
        ),
    ),
    ("home", re.compile(rf"{_SELF}(?:liv(?:e|es|ing) in|moved to|based in) (?!(?:a|an|the|my)\b){_VALUE}")),
    ("job", re.compile(rf"{_SELF}work(?:s|ing)? as an? {_VALUE}")),
    ("car", re.compile(rf"{_SELF}drives? an? {_VALUE}")),
    ("age", re.compile(rf"{_SELF}(?:is )?(?P<value>\d+) years old")),
    (
        "",
        re.compile(
            rf"{_MY}(?P<what>favou?rite \w+(?: \w+)?|birthday|time ?zone|job title|pronouns) (?:is"
            rf"|are) (?:now )?{_VALUE}"
        ),
    ),
]
_LIKING = re.compile(r"(?:like|love|enjoy|adore|prefer)(?:s|d|ed)?|into|fan")
_DISLIKING = re.compile(r"(?:hate|dislike|detest|despise|loathe)[sd]?")
_DENIAL = re.compile(r"n't\b|\b(?:not|no|never|dont|cannot|quit|stopped|gave up)\b|不|ない")
_FILLERS = re.compile(
    r"\b(?:do|does|is|are)n't\b|'(?:m|ve|s)\b"
    r"|\b(?:i|my|user|the|a|an|am|is|are|of|do|does|not|no longer|never|dont|quit"
    r"|stopped|gave up|now"
    r"|these days|any ?more|really|actually|absolutely|just|still|so|very|much|big|huge"
    r"|(?:please )?remember(?: that)?)\b"
)
_CHANGE = re.compile(
    r"\b(?:now|any ?more|no longer|instead|these days|switched|changed|moved|new|quit|stopped|actually)\b"
)
_JOINT = re.compile(r"[,.;!]|\b(?:and|but)\b")
_ADDITION = re.compile(r"\b(?:also|too|as well|second|another|used to|part[- ]time)\b")


@dataclass(frozen=True)
class Claim:
    subject: str  # Only facts with the same subject can repeat or plainly contradict each other.
    value: tuple[str, ...]
    denied: bool
    single: bool
    text: str
    tells_more: bool = False  # Something else besides, which must not be retired with it.


def claim_of(text: str, speaker: str = "") -> Claim:
    plain = fold(text).removeprefix(f"{fold(speaker)} ") if speaker else fold(text)
    plain = re.sub(r"\b(?:can't|cannot) stand\b", "hate", plain).replace("favourite", "favorite")
    for name, pattern in _SINGLE:
        if found := pattern.search(plain):
            rest = _JOINT.split(f"{plain[: found.start()]},{plain[found.end() :]}")
            more = any(classify(part) or classify(f"i {part}") for part in map(str.strip, rest))
            value: tuple[str, ...] = (found["value"].strip(),)
            return Claim(name or found["what"], value, bool(_DENIAL.search(found[0])), True, plain, more)
    words = _FILLERS.sub(" ", plain).replace("不", "").split()
    words = [word.strip(".,;:!?。！") for word in words]
    disliking = any(map(_DISLIKING.fullmatch, words))
    value = tuple("like" if _LIKING.fullmatch(w) or _DISLIKING.fullmatch(w) else _stem(w) for w in words if w)
    subject = " ".join(sorted(word for word in value if not _has_digit(word)))
    return Claim(
        f"{crc32(subject.encode()):x}", value, bool(_DENIAL.search(plain)) != disliking, False, plain
    )


class ClaimComparer:
    """Compares facts for `memory.facts`."""

    def subject_of(self, fact: Fact) -> str:
        return claim_of(fact.text, fact.speaker).subject

    def relation(self, new: Fact, old: Fact) -> Relation:
        earlier = claim_of(old.text, old.speaker)
        verdict = _compare(claim_of(new.text, new.speaker), earlier)
        return Relation.UNSURE if verdict is Relation.CONTRADICTS and earlier.tells_more else verdict


def _compare(new: Claim, old: Claim) -> Relation:
    if new.subject != old.subject:
        both_likes = "like" in new.value and "like" in old.value and not (new.denied or old.denied)
        return Relation.COMPATIBLE if both_likes and not _CHANGE.search(new.text) else Relation.UNSURE
    if new.value == old.value:
        if new.denied != old.denied:
            return Relation.CONTRADICTS
        # "I live in Oslo with my two cats" says more than "I live in Oslo".
        adds = new.single and len(stems(new.text) - stems(old.text)) > (0 if new.tells_more else 1)
        return Relation.UNSURE if adds else Relation.REPEATS
    if _ADDITION.search(new.text) or new.denied or old.denied:
        return Relation.COMPATIBLE
    if new.single:
        return (
            Relation.UNSURE
            if _can_both_hold(new, old) and not _CHANGE.search(new.text)
            else Relation.CONTRADICTS
        )
    if sorted(new.value) == sorted(old.value):  # "Tea over coffee", and then "coffee over tea".
        return (
            Relation.CONTRADICTS
            if re.search(r" (?:over|than) |prefers? .* to ", new.text)
            else Relation.UNSURE
        )
    only_numbers = [w for w in new.value if not _has_digit(w)] == [w for w in old.value if not _has_digit(w)]
    revised = _CHANGE.search(new.text) or re.search(r"\b(?:goal|budget|target)\b", new.text)
    return Relation.CONTRADICTS if only_numbers and revised else Relation.UNSURE


def _can_both_hold(new: Claim, old: Claim) -> bool:
    """Return whether both can be true, as with two jobs, a name and its short form, or a city and its country."""
    one, other = new.value[0], old.value[0]
    if new.subject == "name":
        return one.startswith(other) or other.startswith(one) or not words_of(one).isdisjoint(words_of(other))
    if new.subject == "home" and (one in _countries()) != (other in _countries()):
        return True
    overlap = new.subject in ("employer", "home") and not words_of(one).isdisjoint(words_of(other))
    return overlap or new.subject in ("job", "car")


def denies(text: str) -> bool:
    """Return whether it has any negative, dislike or ending."""
    plain = fold(text)
    return bool(_DENIAL.search(plain) or any(map(_DISLIKING.fullmatch, WORD.findall(plain))))


def _stem(word: str) -> str:
    stem = stems(word) if word.isascii() and word.isalpha() else ()
    return f"~{min(stem):x}".translate(_NO_DIGITS) if stem else word


_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


@cache
def _countries() -> frozenset[str]:
    lines = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8").splitlines()
    names = [fold(line.split("\t")[1]) for line in lines if "\t" in line]
    return frozenset([*names, "england", "scotland", "wales"])
