"""Sees when a fact is told again in nearly the same words. What it means is left to a model or the person."""

import re
from zlib import crc32

from memory.words import fold

# What parts an English sentence from a model's wording of it: "I really love tea", "Loves tea".
_EMPHASIS = re.compile(r"\b(?:really|actually|still|(?:please )?remember(?: that)?) ")
_OWN_VERB = re.compile(r"^i (?!am )([a-z]+)")
_FILLERS = re.compile(r"\b(?:i'm|i|my|user|the|an?|am|is|are) (?=\w)")


def gist(text: str, speaker: str = "") -> list[str]:
    """Return the words in which a repeat of this text cannot differ."""
    plain = fold(text).removeprefix(f"{fold(speaker)} ") if speaker else fold(text)
    plain = _FILLERS.sub("", _OWN_VERB.sub(r"\1s", _EMPHASIS.sub("", plain)))
    return [word for spaced in plain.split() if (word := spaced.strip(".,;:!。！"))]


def subject_of(text: str, speaker: str) -> str:
    """Return a key that a fact shares with its repeats."""
    return f"{crc32(' '.join(gist(text, speaker)).encode()):x}"
