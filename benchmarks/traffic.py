"""Conversations at once, each of which waits for its answer before it goes on."""

import asyncio
import itertools
import random
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from math import nan
from statistics import quantiles

from benchmarks import crowd, population
from benchmarks.standins import MODEL_SECONDS, TimedDiscord
from tests.standins.discord import PATIENCE

# Messages, after which the person who has waited longest takes over. Enough to set off background learning.
SITTING = 12
QUESTION_EVERY = 3
MOST_TEXTS = 200_000  # Well below the number of distinct texts that the population can write.


@dataclass
class Tally:
    sent: int = 0
    lost: int = 0  # Nothing, or only part of the answer, came within `PATIENCE`.
    refusals: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)  # From the event to the whole answer.
    per_second: float = 0  # Answers, between the last conversation's start and the end of sending.


def percentile(seconds: list[float], rank: int) -> float:
    if len(seconds) < 2:
        return seconds[0] if seconds else nan
    return quantiles(seconds, n=100, method="inclusive")[rank - 1]


class Traffic:
    """Simulated conversations, seeded so that two bots are sent the same messages."""

    def __init__(self, discord: TimedDiscord, *, people: int, think: float, most_messages: int) -> None:
        self._discord = discord
        self._think = think
        self._chance = random.Random(0)
        self._idle = deque(map(crowd.on_discord, range(people)))
        texts = population.texts(min(most_messages, MOST_TEXTS), seed=1)
        for number, question in enumerate(population.questions(len(texts) // QUESTION_EVERY)):
            texts[number * QUESTION_EVERY] = f"{texts[number * QUESTION_EVERY].partition('.')[0]}. {question}"
        self._texts = itertools.cycle(dict.fromkeys(texts))

    async def warm_up(self) -> None:
        exchange = await self._discord.ask(self._idle[-1], next(self._texts))
        if not (await exchange.outcome(PATIENCE)).whole:
            raise RuntimeError(
                f"The model's answer was not posted. The bot said: {exchange.refusal or 'nothing'}"
            )

    async def run(self, tally: Tally, conversations: int, seconds: float) -> None:
        """Send messages for `seconds`, and then wait for the last answers."""
        ramp = min(MODEL_SECONDS + self._think, seconds / 2)
        deadline = time.perf_counter() + seconds
        async with asyncio.TaskGroup() as group:
            for number in range(conversations):
                group.create_task(self._converse(tally, ramp * number / conversations, deadline))
            await asyncio.sleep(ramp)
            before = len(tally.seconds)
            await asyncio.sleep(deadline - time.perf_counter())
            tally.per_second = (len(tally.seconds) - before) / (seconds - ramp)

    async def _converse(self, tally: Tally, pause: float, deadline: float) -> None:
        left = self._chance.randint(1, SITTING)  # So that the sittings do not all end together.
        person = self._idle.popleft()
        while time.perf_counter() + pause < deadline:
            await asyncio.sleep(pause)
            tally.sent += 1
            exchange = await self._discord.ask(person, next(self._texts))
            await exchange.outcome(PATIENCE)
            pause, left = self._think * self._chance.uniform(0.5, 1.5), left - 1
            if exchange.whole:
                tally.seconds.append(exchange.whole)
            elif exchange.refusal:
                tally.refusals[exchange.refusal] += 1
                pause += MODEL_SECONDS
            else:
                tally.lost += 1
                left = 0  # A late answer would be taken for the next message's.
            if not left:
                self._idle.append(person)
                person, left = self._idle.popleft(), SITTING
        self._idle.append(person)
