"""Ranks current facts ahead of the outdated ones that they replaced."""

from collections.abc import Sequence
from dataclasses import replace

from memory.index.documents import stems
from memory.recall.question import Question
from memory.recall.reader import Reader
from memory.records import Fact, Memory


async def current_first(reader: Reader, ranked: Sequence[Memory], question: Question) -> list[Memory]:
    """Put each outdated fact, or the message that it came from, behind the fact that replaced it."""
    ordered: dict[int, Memory] = {}
    for memory in _newer_first(ranked, question):
        if memory.replaced_by:
            if current := await reader.current_version(memory):
                if question.is_about_the_past:
                    ordered.setdefault(memory.id, memory)
                ordered.setdefault(current.id, current)
            elif isinstance(memory, Fact):
                continue  # Even calling it outdated would tell of its replacement.
            else:
                memory = replace(memory, replaced_by=None, replaced_at=None)
        ordered.setdefault(memory.id, memory)
    return list(ordered.values())


def _newer_first(ranked: Sequence[Memory], question: Question) -> list[Memory]:
    """Put the newer of two much alike facts first, since it may be an update that nobody was sure of."""
    ordered = list(ranked)
    words = {m.id: stems(m.text) for m in ranked if isinstance(m, Fact) and not m.replaced_by}
    asked = stems(question.text) if words else frozenset()
    matched = {fact_id: own & asked for fact_id, own in words.items()}
    for position, memory in enumerate(ranked):
        if matched.get(memory.id):
            for earlier, other in enumerate(ordered[:position]):
                if matched.get(other.id) != matched[memory.id]:
                    continue
                own, theirs = words[memory.id], words[other.id]
                alike = 2 * len(own & theirs) >= min(len(own), len(theirs))
                if alike and (memory.at, memory.id) > (other.at, other.id):
                    ordered.insert(earlier, ordered.pop(position))
                    break
    return ordered
