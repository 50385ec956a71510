"""Marks a fact Only in DMs, and keeps the messages that told it in their place."""

from collections.abc import Iterable, Sequence

from memory.records import Fact, Reach
from memory.store import facts as rows
from memory.store import memories, tellings
from memory.store.database import Transaction, in_batches
from memory.store.memories import columns


async def narrow(transaction: Transaction, fact: Fact, unlinked: Iterable[int] = ()) -> None:
    """Narrow a fact with its history and all their messages, or the same words would still travel."""
    versions = [m.id for m in await rows.with_earlier_versions(transaction, [fact.id]) if isinstance(m, Fact)]
    sources = {*unlinked, *await tellings.turn_ids(transaction, versions)}
    notes = await memories.made_from(transaction, sources)
    for ids, reach in ((versions, Reach.DIRECT), (sources | notes, Reach.PLACE)):
        for batch in in_batches(ids):
            await memories.change(transaction, columns.id.in_(batch), reach=reach)
    await _hold_sentences(transaction, sources, versions)


async def narrow_message(transaction: Transaction, turn_id: int, fact_id: int) -> None:
    """Keep in its place a new message that repeats a narrowed fact, with the notes saved from it."""
    told = {turn_id, *await memories.made_from(transaction, [turn_id])}
    await memories.change(transaction, columns.id.in_(told), reach=Reach.PLACE)
    await _hold_sentences(transaction, [turn_id], [fact_id])


async def _hold_sentences(transaction: Transaction, turn_ids: Iterable[int], narrowed: Sequence[int]) -> None:
    """Keep the sentences of narrowed messages from travelling with their other facts."""
    told = await tellings.in_turns(transaction, turn_ids)
    secret = {telling.quote for telling in told if telling.fact_id in narrowed}
    others = [telling for telling in told if telling.fact_id not in narrowed]
    await memories.mark(transaction, [telling.fact_id for telling in others], quote_stays=True)
    if verbatim := [telling.fact_id for telling in others if telling.text and telling.text in secret]:
        await memories.change(
            transaction, columns.id.in_(verbatim) & columns.learned.is_(True), reach=Reach.DIRECT
        )
