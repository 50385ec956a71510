"""The steps of every erasure, each inside its caller's transaction."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import and_, delete, select, update

from memory import reminders
from memory.erasure.echoes import Echoes
from memory.records import Fact, Summary
from memory.store import (
    claims,
    facts,
    jobs,
    memories,
    offers,
    receipts,
    schema,
    tellings,
    withdrawals,
)
from memory.store.database import Sql, Transaction, in_batches
from memory.store.jobs import SCRUB_DAILY
from memory.store.memories import columns, ids_among
from memory.store.tellings import Telling

RESUMMARISE_AFTER = 60


async def facts_resting_on(sql: Sql, lost: Sequence[Telling]) -> list[tuple[Fact, Telling | None]]:
    """Return each learned fact that rests on a lost telling, with the telling that can take its place, if any."""
    lost_pairs = {(one.fact_id, one.turn_id) for one in lost}
    found = await memories.by_ids(sql, {one.fact_id for one in lost})
    resting = [f for f in found if isinstance(f, Fact) and f.learned and (f.id, f.turn_id) in lost_pairs]
    others = [
        t
        for t in await tellings.of_facts(sql, [f.id for f in resting])
        if (t.fact_id, t.turn_id) not in lost_pairs
    ]
    earliest = {telling.fact_id: telling for telling in reversed(others) if telling.text}
    return [(fact, earliest.get(fact.id)) for fact in resting]


async def retract_tellings(transaction: Transaction, lost: Sequence[Telling]) -> set[int]:
    """Take back what messages told, and return the facts that must go for it.

    A fact that another message told takes that one's words and audience. What a fact had replaced comes back.
    """
    resting = await facts_resting_on(transaction, lost)
    await tellings.remove(transaction, lost)
    for one in lost:
        owned = and_(columns.id == one.fact_id, columns.turn_id == one.turn_id, columns.learned.is_not(True))
        await transaction.execute(update(schema.memories).where(owned).values(quote=None, turn_id=None))
    for fact, other in sorted(resting, key=lambda pair: pair[0].id):
        if other and other.turn_id and other.text:
            (turn,) = await memories.by_ids(transaction, [other.turn_id])
            (fact,) = await memories.by_ids(transaction, [fact.id])  # type: ignore[assignment]
            retold = replace(fact, **turn.origin, source=turn.source, link=turn.link, turn_id=turn.id)
            new = await facts.add(transaction, replace(retold, text=other.text, quote=other.quote))
            await memories.repoint(transaction, fact.id, new.id)
        else:
            await facts.hand_back(transaction, fact.id)
    return {fact.id for fact, _ in resting}


async def retract(
    transaction: Transaction, ids: set[int], scrub_within: float, echoes: Echoes | None = None
) -> None:
    """Erase messages as if they had never been said."""
    gone = ids | await retract_tellings(transaction, await tellings.in_turns(transaction, ids))
    replacers = select(columns.replaced_by).where(columns.replaced_by.is_not(None))
    for fact_id in sorted(await ids_among(transaction, columns.id, ids, columns.id.in_(replacers))):
        await facts.hand_back(transaction, fact_id)
    await erase(transaction, gone, scrub_within, echoes)


async def erase(
    transaction: Transaction, ids: set[int], scrub_within: float, echoes: Echoes | None = None
) -> None:
    """Erase memories the narrow way, given their echoes, or else the full way."""
    holders = await receipts.holders_of(transaction, ids)
    if echoes:
        holders = echoes.ids | {one for one in holders if one > echoes.judged_up_to}
    # An erased summary is written anew from what remains.
    summaries = await ids_among(transaction, columns.id, holders, columns.kind == Summary.kind)
    for summary in await memories.by_ids(transaction, summaries):
        covered = await receipts.of(transaction, summary.id)
        await memories.mark(transaction, covered, to_summarise=True, summarised=None)
        await jobs.enqueue(transaction, jobs.SUMMARISE, [summary.conversation], delay=RESUMMARISE_AFTER)
    await reminders.remove_asked_in(transaction, ids, scrub_within)
    await remove(transaction, ids | holders, scrub_within)
    if not echoes:
        await receipts.remove(transaction, ids | holders)


async def remove(transaction: Transaction, ids: set[int], scrub_within: float) -> None:
    """Delete exactly these rows, and queue the removal of their vectors and bytes."""
    for batch in in_batches(ids):
        await tellings.detach(transaction, batch)
        await transaction.execute(
            update(schema.memories).where(columns.turn_id.in_(batch)).values(turn_id=None)
        )
        gone = await transaction.fetch(
            delete(schema.memories).where(columns.id.in_(batch)).returning(*withdrawals.NAMING)
        )
        await withdrawals.record(transaction, list(map(withdrawals.uid_of, gone)), erased=True)
    if ids:
        await offers.withdraw_undos(transaction, ids)
        await jobs.enqueue(transaction, jobs.INDEX, ids)
        await jobs.enqueue(transaction, jobs.SCRUB, delay=scrub_within)


async def drop_context(transaction: Transaction, ids: Collection[int]) -> None:
    """Remove context messages with no tombstone, or a busy channel would leave one for every message."""
    for batch in in_batches(ids):
        await claims.release(transaction, batch)
        await transaction.execute(delete(schema.memories).where(columns.id.in_(batch)))
    if ids:
        await jobs.enqueue(transaction, jobs.SCRUB, delay=SCRUB_DAILY)
