"""Gives a model's wording to a fact that was first kept as its owner's bare sentence."""

from dataclasses import replace

from memory.index.documents import PIECE_CHARACTERS
from memory.records import Fact, Reach
from memory.store import memories, tellings
from memory.store.database import Transaction
from memory.store.memories import columns


def awaits_wording(fact: Fact) -> bool:
    """Return whether a fact is a bare sentence that its owner has not confirmed by saving, editing or widening."""
    confirmed = not fact.learned or fact.reach is Reach.EVERYWHERE
    # A longer one has several vectors, and a shorter wording would leave some behind.
    return (
        fact.text == fact.quote and len(fact.text) <= PIECE_CHARACTERS and not (confirmed or fact.replaced_at)
    )


async def give_wording(transaction: Transaction, fact: Fact, worded: Fact, subject: str) -> Fact:
    """Word a fact in place. It keeps its id, unlike at an edit, because its old text stays as its sentence."""
    starts, ends = worded.starts or fact.starts, worded.ends or fact.ends
    fact = replace(
        fact,
        text=worded.text,
        category=worded.category,
        topic=worded.topic,
        importance=worded.importance,
        confidence=worded.confidence,
        starts=starts,
        ends=ends,
        subject=subject,
    )
    values = memories.to_values(fact)
    changed = ("text", "category", "topic", "importance", "confidence", "starts", "ends", "subject")
    await memories.change(transaction, columns.id == fact.id, **{name: values[name] for name in changed})
    told = [
        telling
        for telling in await tellings.of_facts(transaction, [fact.id])
        if telling.turn_id == fact.turn_id
    ]
    await tellings.remove(transaction, told)
    await tellings.add(transaction, [telling._replace(text=fact.text) for telling in told])
    return fact
