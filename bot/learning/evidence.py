"""The check that a model's fact was really said. The model is never trusted with this."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo

import numpy as np

from bot.learning.claims import denies
from bot.learning.sensitive import is_sensitive
from bot.learning.speech import own_words
from memory.index.documents import MONTHS, stems
from memory.index.protocol import Embedder
from memory.records import Turn
from memory.words import WORD, fold, sentences

PARAPHRASE_COSINE = 0.55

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
_DAY_WORD = re.compile(rf"\b(?:{'|'.join(_DAYS)})\b(?!['’])", re.IGNORECASE)


def _loose(text: str) -> str:
    return " ".join(WORD.findall(fold(text)))


def source_of(quote: str, turns: Sequence[Turn]) -> Turn | None:
    """The latest of these messages in which the person themself said that."""
    wanted = f" {_loose(quote)} " if quote.isascii() else _loose(quote)
    return next(
        (t for t in reversed(turns) if wanted.strip() and wanted in f" {_loose(own_words(t.text))} "), None
    )


async def supports(turn: Turn, quote: str, fact: str, embedder: Embedder) -> bool:
    said = own_words(turn.text)
    # The whole sentence, since a quote can be cut so as to lose its "not".
    context = next((s for s in sentences(said) if _loose(quote) in _loose(s)), quote)
    before = _loose(context).partition(_loose(quote))[0].split()[-3:]
    negative = denies(quote) or denies(" ".join(before).replace("n t", "n't"))
    reworded = _NEGATIVE_IN_OTHER_WORDS.search(fold(fact if negative else quote))
    # A long quote can hold a "not" that belongs to another clause.
    elsewhere = negative and len(stems(quote) - stems(fact)) >= 3
    if negative != denies(fact) and not (reworded or elsewhere):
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
        return True
    one, other = np.array(await embedder.embed_documents([fact, quote]))
    same_script = fact.isascii() <= any(map(str.isascii, _loose(quote).replace(" ", "")))
    # Swapping one word for another keeps two sentences close, so a paraphrase may not reuse the frame.
    swapped = bool(claimed & _FRAMING & stems(quote)) and not found
    return (
        same_script
        and not swapped
        and one @ other >= PARAPHRASE_COSINE * np.linalg.norm(one) * np.linalg.norm(other)
    )


def dated(fact: str, turn: Turn, timezone: tzinfo) -> str:
    """ "Yesterday" means the day before its message, whenever the fact is read."""
    day = turn.at.astimezone(timezone).date()
    return _DAY_WORD.sub(lambda word: f"on {day + timedelta(days=_DAYS[word[0].lower()])}", fact)
