"""Marks a fact Only in DMs, and keeps the messages that told it in their place."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse

from memory.lifecycle import forgetting
from memory.lifecycle.echoes import EchoFinder
from memory.records import Fact, Reach
from memory.store import facts as rows
from memory.store import memories, tellings, turns
from memory.store.database import Sql, Transaction, in_batches
from memory.store.memories import columns
from memory.words import is_question, sentences

SAME_COSINE = 0.8


async def messages_telling(sql: Sql, echoes: EchoFinder, facts: Sequence[Fact]) -> set[int]:
    """Return the owner's messages that may tell these facts, although learning has not linked them.

    A likeness in meaning is enough here, since it only keeps a message from travelling.
    """
    found = await forgetting.messages_saying(sql, facts)
    waiting = [
        replace(turn, text="\n".join(filterfalse(is_question, sentences(turn.text))))
        for turn in await turns.addressed_by(sql, facts[0].owner)
        if turn.to_learn and turn.id not in found
    ]
    wordings = list(await forgetting.wordings_of(sql, facts))
    return found | (await echoes.close_in_meaning(waiting, wordings, SAME_COSINE) or set())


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
    secret = {one.quote for one in told if one.fact_id in narrowed}
    others = [one for one in told if one.fact_id not in narrowed]
    await memories.mark(transaction, [one.fact_id for one in others], quote_stays=True)
    if verbatim := [one.fact_id for one in others if one.text and one.text in secret]:
        await memories.change(
            transaction, columns.id.in_(verbatim) & columns.learned.is_(True), reach=Reach.DIRECT
        )
