"""The check that a model's fact was really said. The model is never trusted with this."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo
from itertools import pairwise

import numpy as np

from bot.learning.claims import denies
from bot.learning.sensitive import is_sensitive
from bot.learning.speech import own_words
from memory.index.documents import MONTHS, stems
from memory.index.protocol import Embedder
from memory.records import Turn
from memory.words import WORD, fold, sentences

PARAPHRASE_COSINE = 0.55
SYNONYM_COSINE = 0.72  # Between cat and dog, and puppy and dog.

# Words that a fact may add to its quote without claiming anything more.
_FRAMING = stems(
    "user person named name called likes loves enjoys prefers preference dislikes hates wants plans goal lives "
    "works currently interested fan favourite favorite went always years old longer "
    "monday tuesday wednesday thursday friday saturday sunday " + " ".join(MONTHS)
)
_NEGATIVE_IN_OTHER_WORDS = re.compile(
    r"allerg|intoleran|avoid|free\b|veg[ae]|without|former|used to|left|less\b|ex-"
)
_DATE = re.compile(
    r"\b((?:19|20)\d\d)(?:-\d\d){0,2}\b|\b\d\d?(?:st|nd|rd|th)?(?=,? (?:19|20)\d\d| [A-Z][a-z]+,? \d{4})"
)
_NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\b\d\d+\b")
_DAYS = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_DAY_WORD = re.compile(rf"\b(?:{'|'.join(_DAYS)})\b(?!['’])", re.IGNORECASE | re.ASCII)
_ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_CLAUSE_BREAK = re.compile(
    r"[;，]| (?:but|because|so|though|although) |(?:,| and) (?=(?:i|we|my)\b)", re.IGNORECASE
)
_PAST = re.compile(r"used to|former|previous|once|past|no longer|any ?more|^(?:\w+ed|was|had)\b")
_UNASSERTED = re.compile(
    r"\s?(?:(?:what )?if|suppose|imagine|pretend|let's say|i wish|(?:am|do|did|should) i)\b"
)
_KIN = re.compile(
    r"\b(?:(?:girl|boy)?friend|sister|brother|son|daughter|wife|husband|partner|mum|mom|mother|dad|father"
    r"|boss|colleague|neighbou?r)s?\b"
)
_SOMEONE_ELSE = re.compile(rf"\s?(?:he|she|my (?:\w+ )?{_KIN.pattern})\b(?!.*\b(?:i|me|we|us)\b)")


def _loose(text: str) -> str:
    return " ".join(WORD.findall(fold(text)))


def source_of(quote: str, turns: Sequence[Turn]) -> Turn | None:
    """Return the latest of these messages in which the person themself said that."""
    wanted = f" {_loose(quote)} " if quote.isascii() else _loose(quote)
    return next(
        (t for t in reversed(turns) if wanted.strip() and wanted in f" {_loose(own_words(t.text))} "), None
    )


async def supports(turn: Turn, quote: str, fact: str, embedder: Embedder) -> bool:
    said = own_words(turn.text)
    # The whole sentence, since a quote can be cut so as to lose its "not", its "if" or its subject.
    loose = _loose(quote)
    context = next((s for s in sentences(said) if loose in _loose(s)), quote)
    about = stems(fact) & stems(quote) or stems(quote)
    clause = max(_CLAUSE_BREAK.split(context), key=lambda part: len(stems(part) & about))
    if _twists(fold(clause), fold(fact)):
        return False
    if any(year and year not in said and int(year) > turn.at.year + 1 for year in _DATE.findall(fact)):
        return False
    undated, known = _DATE.sub("", fact), stems(f"{said} {said.replace(',', '')} {turn.speaker}") | _FRAMING
    if not stems(" ".join(_NAME_OR_NUMBER.findall(undated))) <= known:
        return False
    if is_sensitive(fact) and not is_sensitive(said):
        return False
    claimed = stems(undated) - stems(turn.speaker) or stems(undated)
    found, added = (claimed - _FRAMING) & stems(context + quote), claimed - known
    if (found or claimed & stems(quote)) and len(added) <= len(found) * (1 if fact.isascii() else 2):
        swaps = _swaps(quote, undated, added)
        return all([await _cosine(embedder, *pair) >= SYNONYM_COSINE for pair in swaps])
    same_script = not fact.isascii() or any(map(str.isascii, _loose(quote).replace(" ", "")))
    # Swapping one word for another keeps two sentences close, so a paraphrase may not reuse the frame.
    swapped = bool(claimed & _FRAMING & stems(quote)) and not found
    return same_script and not swapped and await _cosine(embedder, fact, quote) >= PARAPHRASE_COSINE


def _twists(clause: str, fact: str) -> bool:
    """Return whether the fact loses its clause's denial, doubt, past tense or other subject."""
    if denies(clause) != denies(fact):
        positive, negative = (fact, clause) if denies(clause) else (clause, fact)
        # "Avoids gluten" can stand for "no gluten", but "is vegan" cannot stand for "not vegan".
        if all(word in negative for word in _NEGATIVE_IN_OTHER_WORDS.findall(positive)):
            return True
    if "used to " in clause and not _PAST.search(fact):
        return True
    return bool(_UNASSERTED.match(clause) or (_SOMEONE_ELSE.match(clause) and not _KIN.search(fact)))


def _swaps(quote: str, fact: str, added: frozenset[int]) -> list[tuple[str, str]]:
    """Return each word that the fact puts in the place of one of the quote's, with that word."""
    said, claimed = (
        [(word, stem) for word in WORD.findall(fold(text)) if len(word) > 2 and (stem := stems(word))]
        for text in (quote, fact)
    )
    kept = stems(fact)
    dropped = {before: word for (_, before), (word, stem) in pairwise(said) if not stem <= kept}
    return [
        (word, dropped[before])
        for (_, before), (word, stem) in pairwise(claimed)
        if stem <= added and before in dropped
    ]


async def _cosine(embedder: Embedder, *pair: str) -> float:
    one, other = np.array(await embedder.embed_documents(list(pair)))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))


def dated(fact: str, quote: str, turn: Turn, timezone: tzinfo) -> str:
    """Turn words such as "yesterday" into dates from the message's own, whatever a model made of them."""
    day = turn.at.astimezone(timezone).date()

    def date_of(word: str) -> str:
        return str(day + timedelta(days=_DAYS[word.lower()]))

    if len(words := _DAY_WORD.findall(quote)) == 1 and len(dates := _ISO_DATE.findall(fact)) == 1:
        fact = fact if dates[0] in quote else fact.replace(dates[0], date_of(words[0]))
    return _DAY_WORD.sub(lambda word: f"on {date_of(word[0])}", fact)
