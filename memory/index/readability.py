"""Which texts an embedder can read. To one that cannot read a language, all its sentences look alike."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Self

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from memory.errors import describe
from memory.index.protocol import Dense

log = logging.getLogger(__name__)

LATIN = "LATIN"
MOST_CHARACTERS = 600  # A small embedder reads little more than this.
WIDE_LETTER = 3  # A Chinese, Japanese or Korean character says about as much as three letters.
LEAST_WORDS = 2  # One word may be a name, or belong to many languages.
ENGLISH_BELOW = 0.01  # The identifier is sure once it gives English less of a chance than this.
ENGLISH = ("en", "pcm")  # It takes some casual English for Nigerian Pidgin.

_SAME_SCRIPT = {"KATAKANA": "HIRAGANA", "KATAKANA-HIRAGANA": "HIRAGANA", "IDEOGRAPHIC": "CJK"}
_LINK = re.compile(r"https?://\S+")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`]*`", re.DOTALL)
_PLAIN_WORD = re.compile(r"""[¿¡"“„«(*]*(?P<word>[^\W\d_]+(?:['’-][^\W\d_]+)*)["”“»)*,;:.!?…]*""")


class Readability:
    def __init__(self, scripts: frozenset[str] = frozenset()) -> None:
        """Every embedder reads English. `scripts` are those in which this one reads other languages too."""
        self._scripts = scripts
        if LATIN not in scripts:
            _identifier()  # It takes half a second, for which no message should wait.

    @classmethod
    def measured(cls, vectors: Sequence[Dense]) -> Self:
        """Return what an embedder reads, given its vectors for `sample_sentences()`."""
        scripts = [script for script, _ in _samples()]
        array = np.array(vectors, dtype=float)
        array /= np.maximum(np.linalg.norm(array, axis=1, keepdims=True), 1e-9)
        english, *others = np.split(array, len(scripts))
        failed = set()
        for script, translations in zip(scripts[1:], others, strict=True):
            # Cosines are compared with each other, since each model has its own scale.
            to_original = (translations * english).sum(axis=1)
            to_unrelated = translations @ translations.T
            np.fill_diagonal(to_unrelated, -1)
            if not (to_original > to_unrelated.max(axis=1)).all():
                failed.add(script)
        return cls(frozenset(scripts) - failed)

    def can_read(self, text: str) -> bool:
        start = unicodedata.normalize("NFC", text[:MOST_CHARACTERS])
        script = _main_script(_LINK.sub(" ", start))
        if script is None:  # Numbers and links can be read, but most emoji are one unknown token.
            return any(character.isalnum() for character in start)
        if script in self._scripts:
            return True
        words = _ordinary_words(start)
        return script == LATIN and (len(words) < LEAST_WORDS or not _unless_english(" ".join(words)))


def sample_sentences() -> list[str]:
    return [sentence for _, sentences in _samples() for sentence in sentences]


def _samples() -> list[tuple[str, list[str]]]:
    lines = files("memory.index").joinpath("samples.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if not line.startswith("#")]
    return [(script, sentences) for script, *sentences in rows]


def _main_script(text: str) -> str | None:
    """Return the script that most of a text is in, or None if it has no letters."""
    sizes: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if script := _script(character):
            sizes[script] += count * (WIDE_LETTER if unicodedata.east_asian_width(character) == "W" else 1)
    latin = sizes.pop(LATIN, 0)
    if sizes.total() > latin:  # Added up, since Japanese mixes scripts.
        return sizes.most_common(1)[0][0]
    return LATIN if latin else None


@lru_cache(4096)
def _script(character: str) -> str | None:
    """Return the script of a letter, which is the first word of its name in Unicode."""
    if not character.isalpha():
        return None
    script = unicodedata.name(character, "UNKNOWN").partition(" ")[0]
    return _SAME_SCRIPT.get(script, script)


def likely_languages(text: str) -> list[str]:
    """Return the codes of the few languages that a text may be in, likeliest first. In doubt it is English."""
    return _unless_english(text[:MOST_CHARACTERS].lower()) or ["en"]


def _unless_english(text: str) -> list[str]:
    """Return the three likeliest languages of a text that is surely not English, and otherwise none."""
    if not (identifier := _identifier()):
        return []
    chances = dict(identifier.rank(text))
    return list(chances)[:3] if sum(chances[language] for language in ENGLISH) < ENGLISH_BELOW else []


def _ordinary_words(text: str) -> list[str]:
    """Return the words that show a text's language: those in Latin letters that are neither names nor code."""
    prose = _CODE.sub(" ", text.lower() if text.isupper() else text)
    words = [found["word"] for part in prose.split() if (found := _PLAIN_WORD.fullmatch(part))]
    return [
        word
        for number, word in enumerate(words)
        if _script(word[0]) == LATIN and (number == 0 or word == "I" or word.islower())
    ]


@cache
def _identifier() -> LanguageIdentifier | None:
    try:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:  # It unpacks its model through a temporary file.
        log.warning(
            "All text in Latin letters counts as English, because the language identifier could not be "
            "unpacked (%s): make room in the temporary folder, or set TMPDIR, and restart.",
            describe(error),
        )
        return None
