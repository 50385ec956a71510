"""What becomes of the rows that depend on a memory, just before it goes."""

from collections.abc import Sequence

from sqlalchemy import delete, update

from memory.lifecycle.matching import hashed_words
from memory.store import lapsed, memories, receipts, schema
from memory.store.database import Transaction


async def detach_facts(transaction: Transaction, ids: Sequence[int]) -> None:
    told_in_them = schema.memories.c.turn_id.in_(ids)
    await transaction.execute(update(schema.memories).where(told_in_them).values(turn_id=None))


async def pass_links_on(transaction: Transaction, ids: Sequence[int]) -> None:
    """Move these holders' links to whatever repeats the same words after them."""
    its_links = delete(schema.lapsed).where(schema.lapsed.c.holder_id.in_(ids))
    if not (links := await transaction.fetch(its_links.returning(schema.lapsed))):
        return
    held_by = await receipts.direct_holders(transaction, ids)
    staying = await memories.by_ids(transaction, set().union(*held_by.values()).difference(ids))
    words = {holder.id: hashed_words(holder.text) for holder in staying}
    passed = {
        link._replace(holder_id=holder_id, words=lapsed.as_text(shared))
        for link in (lapsed.Link(*row) for row in links)
        for holder_id in words
        if holder_id > link.holder_id and (shared := words[holder_id] & lapsed.as_hashes(link.words))
    }
    await lapsed.add(transaction, passed)
