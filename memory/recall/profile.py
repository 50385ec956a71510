"""The facts that every prompt holds, since a question may share no word with the one that matters."""

from datetime import datetime, timedelta

from memory.recall import budget
from memory.recall.ranking import priority
from memory.recall.reader import Reader
from memory.records import ESSENTIAL, Fact

UPCOMING_DAYS = 5
PROFILE_FACTS = 40  # More than a whole profile can hold.
MOST_ESSENTIALS = 150  # More than a prompt can hold.
PROFILE_NUDGE = 0.02  # Little more than a tie-break.


async def main_facts(reader: Reader, now: datetime) -> list[Fact]:
    """Return all essential facts, and as many of the next most important as fit."""
    found = await reader.important_facts(now.date(), PROFILE_FACTS)
    if len(found) == PROFILE_FACTS and found[-1].importance >= ESSENTIAL:
        found = await reader.important_facts(now.date(), MOST_ESSENTIALS)
    found.sort(key=lambda f: (f.importance < ESSENTIAL, -f.importance - PROFILE_NUDGE * priority(f, now)))
    lengths = [len(fact.text) for fact in found]
    if budget.how_many(lengths, budget.WHOLE_PROFILE) == len(found):
        return found
    essentials = sum(fact.importance >= ESSENTIAL for fact in found)
    return found[: max(essentials, budget.how_many(lengths, budget.PROFILE))]


async def upcoming_facts(reader: Reader, now: datetime) -> list[Fact]:
    """Return the facts about today and the next few days. `now` is in the person's time zone."""
    return await reader.facts_starting(now.date(), now.date() + timedelta(days=UPCOMING_DAYS))
