"""Daily token budgets. A day ends at midnight in the configured time zone."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from bot import metrics
from bot.services import Services
from bot.text.wording import duration
from memory.records import Memory
from memory.store import usage


class Payer(NamedTuple):
    """Whom a model call is counted against, by key. A channel's summary is no one person's."""

    person: str | None
    space: str

    @classmethod
    def of(cls, memory: Memory) -> "Payer":
        return cls(memory.owner, memory.space)


def today(services: Services) -> date:
    return datetime.now(services.settings.timezone).date()


async def spend(services: Services, payer: Payer, tokens: int) -> None:
    metrics.TOKENS.inc(tokens)
    async with services.database.write(concurrent=True) as transaction:
        await usage.add(transaction, today(services), payer.space, payer.person or "", tokens)


async def refusal(services: Services, payer: Payer) -> str | None:
    settings, day = services.settings, today(services)
    spent = await usage.on_day(services.database, day, payer.space, payer.person or "")
    budgets = [
        ("This server's or workspace's", spent.in_space, settings.space_budget),
        ("This server's or workspace's", spent.in_space, spent.space_budget),
    ]
    if payer.person:
        budgets += [
            ("Your", spent.by_person, settings.person_budget),
            ("Your", spent.by_person_there, spent.person_budget),
        ]
    for whose, used, budget in budgets:
        if budget is not None and used >= budget:
            midnight = datetime.combine(day + timedelta(days=1), time(), settings.timezone)
            wait = duration(midnight.timestamp() - datetime.now(settings.timezone).timestamp())
            return f"{whose} budget of {budget:,} tokens for today is used up. Come back in {wait}."
    return None
