"""Retires a fact that a newer one outdates."""

from memory.records import Fact
from memory.store import memories, tellings
from memory.store.database import Sql, Transaction


async def retire(transaction: Transaction, fact: Fact, *, by: Fact) -> None:
    """Mark a fact as replaced, and each of its messages too unless that told other facts."""
    sources = await tellings.turn_ids(transaction, [fact.id])
    sources -= {
        telling.turn_id
        for telling in await tellings.in_turns(transaction, sources)
        if telling.fact_id != fact.id
    }
    await memories.mark(transaction, [fact.id, *sources], replaced_at=by.at.timestamp(), replaced_by=by.id)


async def retire_late(transaction: Transaction, old_id: int, *, by: Fact, position: int) -> None:
    """Retire a fact in favour of one that is already stored, unless it was replaced or told again meanwhile."""
    old = await memories.by_id(transaction, Fact, old_id)
    if old and old.id != by.id and not (old.replaced_at or await told_since(transaction, old, position)):
        await retire(transaction, old, by=by)


async def told_since(sql: Sql, fact: Fact, position: int) -> bool:
    """Return whether a fact was said, saved or edited after the message at this position."""
    if not fact.learned and fact.id > position:
        return True
    told = await tellings.of_facts(sql, [fact.id])
    return any(
        telling.position > position or (telling.position == position and not telling.turn_id)
        for telling in told
    )
