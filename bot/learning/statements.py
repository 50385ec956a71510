"""Learning with no model: keeps a person's own sentence, verbatim, when it tells something about them."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from bot.learning.speech import GAP, own_words
from memory.records import FactKind
from memory.words import is_question, sentences

LONGEST = 400
MOST_PER_MESSAGE = 5

_NOT_ASSERTED = re.compile(
    r"^(?:\w+, )?(?:what if|if|suppose|imagine|pretend|let's say|say|assume|maybe|write|translate)\b|\bif (?:i|we|my)\b"
    r"|\bi wish\b|\bjust kidding\b"
    r"|\b(?:he|she|they|(?-i:[A-Z][a-z]+)|my \w+) (?:said|says|thinks?|wrote|claims?|told)\b",
    re.IGNORECASE,
)
_ABOUT_ONESELF = re.compile(
    r"\b(?:i|my|me)\b(?! (?:think|guess|heard|believe|know)\b"
    r"| (?:\w+ )?(?:friend|sister|brother|son|daughter|wife|husband|mum|mom|dad))|[我私]",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"[,;–—] ?(?:so |but |and )?(?=(?:what|which|how|any|can|could|do|where|is|are)\b)", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A fact that is not stored yet."""

    text: str
    quote: str
    kind: FactKind
    importance: float
    confidence: float = 0.7
    topic: str = ""
    replaces: int | None = None  # The id of a fact that a model says this outdates.


def classify(text: str) -> tuple[FactKind, float] | None:
    """Return the kind and importance of a sentence that tells something lasting."""
    plain = text.replace("’", "'").replace("*", "")
    return next((heading for heading, phrase in _phrases() if phrase.search(plain)), None)


@cache
def _phrases() -> list[tuple[tuple[FactKind, float], re.Pattern[str]]]:
    shorthands: dict[str, str] = {}
    phrases = []
    for line in files(__package__).joinpath("phrases.txt").read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        name, equals, definition = line.partition(" = ")
        pattern = re.sub(r"<[A-Z ]+>", lambda used: shorthands[used[0]], definition or line)
        if line.startswith("["):
            kind, importance = line.strip("[]").split()
        elif equals:
            shorthands[name] = f"(?:{pattern})"
        else:
            phrases.append(((FactKind(kind), float(importance)), re.compile(pattern, re.IGNORECASE)))
    return phrases


def statements_in(message: str) -> list[Statement]:
    found = []
    for sentence in sentences(own_words(message)):
        if is_question(sentence):
            # "I'm vegan, so what should I cook?" still tells something.
            sentence, *asked = _CLAUSE_BREAK.split(sentence, maxsplit=1)
            if not asked or is_question(f"{sentence} "[:12]):
                continue
        if len(sentence) > LONGEST or GAP in sentence or _NOT_ASSERTED.search(sentence):
            continue
        if (told := classify(sentence)) and (told[1] < 1 or _ABOUT_ONESELF.search(sentence)):
            found.append(Statement(text=sentence, quote=sentence, kind=told[0], importance=told[1]))
    return sorted(found, key=lambda statement: -statement.importance)[:MOST_PER_MESSAGE]
