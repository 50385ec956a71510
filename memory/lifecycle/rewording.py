"""A memory's change of text, which erases only what it takes away."""

from typing import NamedTuple

from memory.kinds import reminders
from memory.lifecycle import removal
from memory.lifecycle.echoes import Echoes
from memory.lifecycle.matching import lost_words
from memory.records import Memory
from memory.store import memories, tellings, withdrawals
from memory.store.database import Sql, Transaction
from memory.store.tellings import Telling
from memory.words import bare, sentences


class Rewording(NamedTuple):
    """A memory's change of text, inside its transaction."""

    transaction: Transaction
    old: Memory
    echoes: Echoes
    scrub_within: float

    async def finish(self, new: Memory | None) -> None:
        """Erase the old text and what rests on its removed part, and hand all else over to the new one."""
        transaction, old = self.transaction, self.old
        lost = await lost_tellings(transaction, old, new.text if new else "")
        gone = {old.id} | await removal.retract_tellings(transaction, lost)
        if new:
            sources = await tellings.turn_ids(transaction, [old.id])
            await withdrawals.record(
                transaction, await withdrawals.uids(transaction, [old.id, *sources]), edited=True
            )
            await memories.repoint(transaction, old.id, new.id)
            await reminders.repoint(transaction, old.id, new.id, lost_words(old.text, new.text))
        await removal.erase(transaction, gone, self.scrub_within, self.echoes)


async def lost_tellings(sql: Sql, old: Memory, text: str) -> list[Telling]:
    """Return what a message told in the sentences that its edit changes."""
    before = set(sentences(old.text))
    unchanged = bare(" ".join(sentence for sentence in sentences(text) if sentence in before))
    return [
        one
        for one in await tellings.in_turns(sql, [old.id])
        if not one.quote or bare(one.quote) not in unchanged
    ]
