"""Turns the entries of a file into one person's facts, for use only in their DMs."""

from collections.abc import Sequence
from datetime import datetime

from bot.learning.classifier import Classifier
from bot.transfer.entries import Imported
from memory.records import Fact, FactKind, Person, Place, Reach
from memory.store.database import in_batches

LEAST_IMPORTANCE = 0.8  # As for a fact that is saved.
JUDGED_AT_ONCE = 100


async def classify(classifier: Classifier, entries: Sequence[Imported]) -> None:
    """Give a kind and an importance to the entries that lack them, so that an allergy reaches the profile."""
    for batch in in_batches((entry for entry in entries if entry.importance is None), JUDGED_AT_ONCE):
        verdicts = await classifier.judge_or_default([entry.text for entry in batch])
        for entry, verdict in zip(batch, verdicts, strict=True):
            entry.kind, entry.importance = (
                entry.kind or verdict.kind,
                max(verdict.importance, LEAST_IMPORTANCE),
            )


def as_facts(person: Person, speaker: str, entries: Sequence[Imported], now: datetime) -> list[Fact]:
    place = Place.direct(person)
    return [
        Fact(
            **place.origin(min(entry.at or now, now)),
            text=entry.text,
            owner=person.key,
            speaker=speaker,
            reach=Reach.DIRECT,
            category=entry.kind or FactKind.PREFERENCE,
            topic=entry.topic,
            starts=entry.starts,
            ends=entry.ends,
            importance=LEAST_IMPORTANCE if entry.importance is None else entry.importance,
        )
        for entry in entries
    ]
