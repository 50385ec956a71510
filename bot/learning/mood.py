"""How a person seems, worked out for one reply and never stored. English only."""

from collections.abc import Sequence
from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from memory.records import Turn

WINDOW = 10
LOW_SPELL = 8  # Negative messages in the window.
NEUTRAL = 0.05  # VADER's own threshold.
CHARACTERS = 400  # VADER's time grows with the square of the length.

_analyser = cache(SentimentIntensityAnalyzer)


def _sentiment(turn: Turn) -> float:
    return float(_analyser().polarity_scores(turn.text[-CHARACTERS:])["compound"])


def hint(message: Turn, earlier: Sequence[Turn]) -> str:
    """`earlier` holds the person's own messages, newest first."""
    now = _sentiment(message)
    tone = "negative" if now <= -NEUTRAL else "positive" if now >= NEUTRAL else "neutral"
    scores = [now, *map(_sentiment, earlier[: WINDOW - 1])]
    low = sum(score <= -NEUTRAL for score in scores) >= LOW_SPELL
    return f"The last message sounds {tone}." + (
        " They have seemed low for a while: be empathetic." if low else ""
    )
