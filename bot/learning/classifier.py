"""Judges sentences with no chat model: logistic regression on their likeness to those in `examples.txt`."""

import asyncio
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bot.learning.speech import GAP, own_words
from bot.llm.examples import ExampleFile, Vectors, unit
from memory.errors import IndexUnavailableError, describe
from memory.index.protocol import Embedder
from memory.records import ESSENTIAL, FactKind
from memory.words import WORD, bare, is_question, sentences

log = logging.getLogger(__name__)

# The labels of lasting statements, each with its kind and importance.
LASTING = {
    "constraint": (FactKind.IDENTITY, 1.0),
    "name": (FactKind.IDENTITY, 0.95),
    "instruction": (FactKind.INSTRUCTION, 0.9),
    "identity": (FactKind.IDENTITY, 0.7),
    "sensitive": (FactKind.IDENTITY, 0.7),
    "preference": (FactKind.PREFERENCE, 0.6),
    "habit": (FactKind.HABIT, 0.6),
    "event": (FactKind.EVENT, 0.6),
}
LASTING_ABOVE = 0.63
SENSITIVE_ABOVE = 0.45
ESSENTIAL_ABOVE = 0.5
DOUBTED = 0.7  # The least importance of what may be essential, so that it leads the other facts.
PENALTY, STEPS, STEP_SIZE = 4e-5, 400, 8.0
SHARPNESS = 2.0  # How fast an example's say fades with its distance.
BIAS = 0.09
LONGEST = 400
CLAUSE_WORDS, MOST_CLAUSES = 4, 6
CLAUSE_DOUBT = 0.1  # A clause may mean something else in its sentence.
PATIENCE_SECONDS = 20
_CLAUSE_END = re.compile(r"[,;:](?!\d)|[–—，、；]")


class Verdict(NamedTuple):
    lasting: bool  # Whether it tells something about its speaker that is worth keeping.
    kind: FactKind
    importance: float
    sensitive: bool = False


UNKNOWN = Verdict(False, FactKind.PREFERENCE, 0.6)


class Classifier:
    def __init__(self, embedder: Embedder, cache_dir: Path) -> None:
        self._embedder = embedder
        recipe = f"{list(LASTING)} {PENALTY} {STEPS} {STEP_SIZE} {SHARPNESS} {BIAS}"
        self._fitted = ExampleFile(
            "bot.learning", "examples.txt", embedder, cache_dir, fit=_fit, recipe=recipe
        )

    async def prepare(self) -> None:
        """Fit ahead of the first sentence, which takes some seconds unless the fit is cached."""
        await self._fitted.load()

    async def judge(self, texts: Sequence[str]) -> list[Verdict]:
        """Return a verdict on each text. One that the embedder cannot read is never lasting."""
        if not texts:
            return []
        fitted = (await self._fitted.load()).fitted
        parts = [[text, *clauses(text)] for text in texts]
        distinct = list({part: None for own in parts for part in own})
        vectors = unit(await self._embedder.embed_documents(distinct))
        scores = dict(zip(distinct, _scores(vectors, fitted), strict=True))
        verdicts = []
        for own in parts:
            verdict = UNKNOWN
            if self._embedder.can_read(own[0]):
                verdict = _verdict(np.array([scores[part] for part in own if self._embedder.can_read(part)]))
            # Every part counts here. The sensitive examples are all English, so no unreadable text is like
            # them by accident, and English that was taken for another language is still caught.
            sensitive = any(scores[part][1] > SENSITIVE_ABOVE for part in own)
            verdicts.append(verdict._replace(sensitive=sensitive))
        return verdicts

    async def judge_or_default(self, texts: Sequence[str]) -> list[Verdict]:
        """Judge what a person saves, which must be kept even if the embedder is away or cannot read it."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                verdicts = await self.judge(texts)
        except (IndexUnavailableError, TimeoutError) as error:
            log.warning("A fact gets the default kind, because the embedder failed: %s", describe(error))
            return [UNKNOWN._replace(lasting=True)] * len(texts)
        return [
            verdict if self._embedder.can_read(text) else verdict._replace(lasting=not is_question(text))
            for text, verdict in zip(texts, verdicts, strict=True)
        ]


def assertions(message: str) -> list[str]:
    """Return the sentences that a person asserts in their own words, in a message."""
    found = []
    for sentence in sentences(own_words(message)):
        if is_question(sentence):  # "I'm vegan, so what should I cook?" still tells something.
            sentence = next((sentence[: end.start()] for end in _CLAUSE_END.finditer(sentence)), "")
        is_own_statement = GAP not in sentence and not is_question(sentence)
        if is_own_statement and WORD.search(sentence) and len(sentence) <= LONGEST:
            found.append(sentence)
    return found


def clauses(sentence: str) -> list[str]:
    """Return the parts of a long sentence, since one vector blurs what it tells in passing."""
    parts = [part.strip() for part in _CLAUSE_END.split(sentence) if len(bare(part).split()) >= CLAUSE_WORDS]
    return parts[:MOST_CLAUSES] if len(bare(sentence).split()) >= 3 * CLAUSE_WORDS else []


def _verdict(scores: Vectors) -> Verdict:
    """Return whether a sentence lasts, and as what, from its own scores and then those of its clauses."""
    lasting = scores[:, 0].copy()
    lasting[1:] -= CLAUSE_DOUBT
    best = int(lasting.argmax())
    kind, importance = list(LASTING.values())[int(scores[best, 2:].argmax())]
    # Every prompt holds every essential fact, and much talk of food is nearer to a diet than to any other kind.
    if importance >= ESSENTIAL and (likelihood := float(scores[best, 2:].max())) < ESSENTIAL_ABOVE:
        importance = DOUBTED + (ESSENTIAL - DOUBTED) * likelihood / ESSENTIAL_ABOVE
    return Verdict(bool(lasting[best] > LASTING_ABOVE), kind, importance)


def _fit(labels: Sequence[str], vectors: Vectors) -> Vectors:
    """Return each example's vector, followed by its weights for: lasting, sensitive, and every kind."""
    lasting = np.array([label in LASTING for label in labels])
    sensitive = [label.startswith("sensitive") for label in labels]
    targets = np.column_stack(
        [lasting, sensitive, *([label == kind for label in labels] for kind in LASTING)]
    )
    counted = np.ones_like(targets)
    counted[:, 2:] = lasting[:, None]  # Only a lasting statement has a kind.
    # Each answer weighs the same in all, however few its examples.
    yes, no = targets & counted, ~targets & counted
    shares = ((yes / yes.sum(axis=0) + no / no.sum(axis=0)) / 2).astype(np.float32)
    likeness = _likeness(vectors, vectors)
    weights, momentum = np.zeros_like(shares), np.zeros_like(shares)
    for _ in range(STEPS):
        slope = shares * (_sigmoid(likeness @ weights) - targets) + PENALTY * weights
        momentum = 0.9 * momentum - STEP_SIZE * slope
        weights += momentum
    return np.hstack([vectors, weights])


def _scores(vectors: Vectors, fitted: Vectors) -> Any:
    examples, weights = np.hsplit(fitted, [vectors.shape[1]])
    return _sigmoid(_likeness(vectors, examples) @ weights)


def _likeness(vectors: Vectors, examples: Vectors) -> Any:
    """Return the Gaussian kernel. No straight boundary parts "I am a nurse" from illnesses, but this does."""
    return np.exp(SHARPNESS * (vectors @ examples.T - 1)) + BIAS


def _sigmoid(values: Any) -> Any:
    return (1 + np.tanh(values / 2)) / 2
