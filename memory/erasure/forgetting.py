"""Works out what goes when a person forgets some of their memories."""

from collections.abc import Collection
from typing import NamedTuple

from memory.records import Fact, Memory, Note, Person, Turn
from memory.store import facts, memories, tellings
from memory.store.database import Sql, Transaction
from memory.store.memories import columns, ids_among
from memory.words import bare


class Plan(NamedTuple):
    """What goes when a person forgets some of their memories."""

    chosen: list[Memory]
    facts: list[Fact]  # The chosen ones, with their earlier versions.
    sources: set[int]  # The messages that told those, whose other facts stay, and the notes that go.
    messages: set[int]  # The other chosen messages, which take the facts that only they told.

    @property
    def ids(self) -> set[int]:
        return {*(fact.id for fact in self.facts), *self.sources, *self.messages}


async def make_plan(sql: Sql, person: Person, ids: Collection[int], unlinked: set[int]) -> Plan:
    """Return what goes with those of `ids` that are the person's own. `unlinked` are more messages that told them."""
    own = await ids_among(sql, columns.id, ids, columns.owner == person.key)
    chosen = await memories.by_ids(sql, own)
    versions = await facts.with_earlier_versions(sql, [one.id for one in chosen if isinstance(one, Fact)])
    forgotten = [one for one in versions if isinstance(one, Fact)]
    sources = await tellings.turn_ids(sql, [fact.id for fact in forgotten]) | unlinked
    sources |= {one.id for one in chosen if isinstance(one, Note)}
    sources |= await memories.notes_from(sql, own | sources)
    return Plan(chosen, forgotten, sources, {one.id for one in chosen if isinstance(one, Turn)} - sources)


async def remove_quotes(transaction: Transaction, plan: Plan) -> set[int]:
    """Take the forgotten words from the other facts of the same messages, and return those made of them."""
    told = await tellings.in_turns(transaction, plan.sources)
    forgotten = {fact.id for fact in plan.facts}
    quotes = {(one.turn_id, bare(one.quote)) for one in told if one.fact_id in forgotten and one.quote}
    made_of_them = set()
    for fact in await memories.by_ids(transaction, {one.fact_id for one in told} - forgotten):
        if isinstance(fact, Fact) and fact.turn_id in plan.sources:
            own = [quote for turn_id, quote in quotes if turn_id == fact.turn_id]
            if fact.learned and any(quote in bare(fact.text) for quote in own):
                made_of_them.add(fact.id)
            elif not own or any(q in bare(fact.quote or "") or bare(fact.quote or "") in q for q in own):
                await memories.mark(transaction, [fact.id], quote=None)
    return made_of_them


async def spared_by(sql: Sql, left_out: Collection[int]) -> set[int]:
    """Return what was left out, with its messages and facts, since forgetting either takes the other."""
    told = [*await tellings.of_facts(sql, left_out), *await tellings.in_turns(sql, left_out)]
    return {*left_out, *(one.fact_id for one in told), *(one.turn_id for one in told if one.turn_id)}
