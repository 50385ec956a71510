"""Puts what is true now ahead of what used to be."""

from collections.abc import Sequence
from dataclasses import replace

from memory.audience import Audience
from memory.index.documents import stems
from memory.recall.question import Question
from memory.records import Fact, Memory
from memory.store import memories
from memory.store.database import Sql

LONGEST_HISTORY = 50


async def current_first(
    sql: Sql, ranked: Sequence[Memory], audience: Audience, question: Question
) -> list[Memory]:
    """An outdated fact, or the message that it came from, follows the fact that replaced it."""
    ordered: dict[int, Memory] = {}
    for memory in _newer_first(ranked, question):
        if memory.replaced_by:
            current = await _current(sql, memory)
            if current and audience.may_hear(current):
                if question.is_about_the_past:
                    ordered.setdefault(memory.id, memory)
                ordered.setdefault(current.id, current)
            elif isinstance(memory, Fact):
                continue  # Even calling it outdated would tell of its replacement.
            else:
                memory = replace(memory, replaced_by=None, replaced_at=None)
        ordered.setdefault(memory.id, memory)
    return list(ordered.values())


async def _current(sql: Sql, memory: Memory) -> Memory | None:
    for _ in range(LONGEST_HISTORY):
        if not memory.replaced_by:
            return memory
        if not (found := await memories.by_ids(sql, [memory.replaced_by])):
            break
        memory = found[0]
    return None


def _newer_first(ranked: Sequence[Memory], question: Question) -> list[Memory]:
    """Two much alike facts that fit the question equally may be an update that nobody was sure of."""
    ordered = list(ranked)
    words = {m.id: stems(m.text) for m in ranked if isinstance(m, Fact) and not m.replaced_by}
    asked = stems(question.text) if words else frozenset()
    for position, memory in enumerate(ranked):
        if (own := words.get(memory.id)) and own & asked:
            for earlier, other in enumerate(ordered[:position]):
                theirs = words.get(other.id, frozenset())
                alike = theirs & asked == own & asked and 2 * len(own & theirs) >= min(len(own), len(theirs))
                if alike and (memory.at, memory.id) > (other.at, other.id):
                    ordered.insert(earlier, ordered.pop(position))
                    break
    return ordered
