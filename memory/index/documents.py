"""Splits a memory into the pieces that are indexed, and makes BM25 vectors."""

import textwrap
from datetime import date

import qdrant_edge as edge

from memory.index import files, identifiers
from memory.index.protocol import MAX_PIECES, Sparse
from memory.records import Medium, Memory, Passage
from memory.words import cached_if_short, is_question, sentences, spaced

# Raise this when a change here, in `traits`, in `audience.keys_of` or in an index's layout outdates what is stored.
# It is part of the stamp, so indexes then rebuild.
RECIPE = 7

PIECE_CHARACTERS = 250  # One vector blurs a longer text's topics together.
WORDS_CHARACTERS = 1500  # BM25 copes with more, until its length penalty buries a word.
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_BM25 = edge.Bm25(edge.Bm25Config(avg_len=20, tokenizer=edge.TokenizerType.Word))
_PASSAGE_BM25 = edge.Bm25(edge.Bm25Config(avg_len=70, tokenizer=edge.TokenizerType.Word))


def pieces(memory: Memory) -> list[tuple[str, Sparse]]:
    """Return the text to embed and the BM25 vector of each point. The two need not align."""
    if isinstance(memory, Passage):
        return [_whole(memory)]
    text = memory.text
    passages = [text]
    if len(text) > PIECE_CHARACTERS:
        # What a message tells is what will be asked about, so its questions are kept apart from that.
        said = sentences(text)
        size = max(PIECE_CHARACTERS, 3 * len(text) // MAX_PIECES)
        passages = _pack([s for s in said if not is_question(s)], size)
        passages += _pack([s for s in said if is_question(s)], size)
    chunks = [text]
    if len(text) > WORDS_CHARACTERS:
        chunks = textwrap.wrap(text, max(WORDS_CHARACTERS, len(text) // 30))
    label = f"{memory.speaker if memory.owner else ''} {month_words(memory.at)}"
    words = [_document_words(f"{chunk} {label}") for chunk in chunks]
    count = min(max(len(passages), len(words)), MAX_PIECES)
    return [
        (passages[min(n, len(passages) - 1)], words[n] if n < len(words) else Sparse([], []))
        for n in range(count)
    ]


def _whole(passage: Passage) -> tuple[str, Sparse]:
    words = _document_words(
        f"{files.stem(passage.file_name)} {passage.heading or ''} {passage.text}", _PASSAGE_BM25
    )
    weights = dict(zip(*words, strict=True))
    if passage.part == 0 and passage.medium is not Medium.LINK:
        weights[files.name_term(passage.file_name)] = 1
    if passage.copy_of:
        weights.update(zip(*files.COPY, strict=True))
    return passage.text, Sparse(list(weights), list(weights.values()))


def passage_words(passage: Passage) -> Sparse:
    """Return a passage's BM25 vector for a search within its file."""
    page = f"page {passage.page}" if passage.page else ""
    vector = _PASSAGE_BM25.embed_document(spaced(f"{page} {passage.heading or ''} {passage.text}"))
    return Sparse(vector.indices, vector.values)


def _pack(parts: list[str], size: int) -> list[str]:
    packed: list[str] = []
    for part in parts:
        for line in textwrap.wrap(part, 2 * size) if len(part) > 2 * size else [part]:
            if packed and len(packed[-1]) + len(line) <= size:
                packed[-1] += f" {line}"
            else:
                packed.append(line)
    return packed


def month_words(day: date) -> str:
    return f"{MONTHS[day.month - 1]} {day.year}"


def _document_words(text: str, bm25: edge.Bm25 = _BM25) -> Sparse:
    vector = bm25.embed_document(spaced(text))
    # An identifier weighs as much as a word that the text has once.
    named = dict.fromkeys(identifiers.terms(identifiers.held_in(text)), min(vector.values, default=1))
    weights = named | dict(zip(vector.indices, vector.values, strict=True))
    return Sparse(list(weights), list(weights.values()))


def query_identifiers(wanted: frozenset[str]) -> Sparse:
    terms = identifiers.terms(wanted)
    return Sparse(list(terms), [1.0] * len(terms))


def query_words(text: str) -> Sparse:
    vector = _BM25.embed_query(spaced(text))
    return Sparse(vector.indices, vector.values)


@cached_if_short
def stems(text: str) -> frozenset[int]:
    """Return the hashed stems of the text's words, without stop words."""
    return frozenset(query_words(text).indices)
