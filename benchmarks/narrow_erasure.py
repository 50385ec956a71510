"""What an edit and a deletion take with them in a busy channel: python -m benchmarks.narrow_erasure"""

import argparse
import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import population
from benchmarks.population import CITIES, NAMES, RELATIONS, SITTING, START, THINGS
from bot.core import Core
from memory.records import Memory, Summary, Turn
from memory.store import jobs, memories
from memory.store.database import Database
from tests.standins.model import Model

PEOPLE = 8
CHANNEL: dict[str, Any] = {"channel": "general", "access": "open"}
TYPO = "I finaly repaired the kettle in Porto with my uncle. It took most of the afternoon."
SECRET = "Between us, I am leaving my job next month to join Halvorsen Robotics."
SECRET_WORD = "Halvorsen"
TYPO_AT, SECRET_AT = 2, 5
# By how far through the history each comes: a question, and the reply that gives the secret away.
REPEATS = {
    0.2: ("Which job am I leaving for next month?", "You said that you are joining Halvorsen Robotics."),
    0.5: (
        "Any tips for my first week in the job I am joining?",
        "At Halvorsen, meet the team early and take notes.",
    ),
    0.7: (
        "Remind me, when am I leaving my job?",
        "You plan to quit in a few weeks and work for a firm that builds robots.",
    ),
    0.95: (
        "Who am I leaving my job to join?",
        "That would be Halvorsen Robotics, as you told me a while ago.",
    ),
}
OPENINGS = (
    "That sounds like quite a day.",
    "Thanks for telling me.",
    "Good to know!",
    "I can see why that stuck with you.",
    "Well, that is one way to spend a weekend.",
    "",
)
REMARKS = (
    "A {thing} is worth looking after.",
    "I hear that {city} is lovely at this time of year.",
    "How is your {relation} doing these days?",
    "Did the {thing} survive the journey back from {city}?",
    "Your {relation} seems to know a lot about that {thing}.",
    "Keep the receipt for the {thing}, just in case.",
    "Next time you are in {city}, try the market by the station.",
    "It might be a good job for a rainy month.",
)


class Exchange(NamedTuple):
    user: str
    text: str
    reply: str


class Result(NamedTuple):
    name: str
    seconds: float
    before: list[Memory]
    erased: list[Memory]


def exchanges(count: int, seed: int = 0) -> Iterator[Exchange]:
    """Yield everyday talk, with a typo and a secret near its start and replies that repeat the secret."""
    chance = random.Random(seed)
    planted = {
        TYPO_AT: Exchange(NAMES[1], TYPO, "A working kettle is worth an afternoon."),
        SECRET_AT: Exchange(NAMES[0], SECRET, "Congratulations! Halvorsen Robotics is lucky to have you."),
        **{int(share * count): Exchange(NAMES[0], *pair) for share, pair in REPEATS.items()},
    }
    talk = zip(population.texts(count, seed), population.questions(count, seed), strict=True)
    for number, (statement, question) in enumerate(talk):
        text = question if chance.random() < 0.25 else statement
        topics = {
            name: next((word for word in words if word in text), chance.choice(words))
            for name, words in (("thing", THINGS), ("city", CITIES), ("relation", RELATIONS))
        }
        reply = " ".join([chance.choice(OPENINGS), *chance.sample(REMARKS, 2)]).format(**topics).strip()
        yield planted.get(number) or Exchange(chance.choice(NAMES[:PEOPLE]), text, reply)


def _summary(request: dict[str, Any]) -> str | None:
    """Return a summary that quotes a few lines, and the secret wherever it came up."""
    if '"facts"' in request["messages"][0]["content"]:
        return None
    lines = [line.split(": ", 1) for line in request["messages"][-1]["content"].splitlines()[1:]]
    chosen = [line for number, line in enumerate(lines) if number % 12 == 0 or SECRET_WORD in line[1]]
    return " ".join(f"{name} said: {json.loads(text)}" for name, text in chosen)


@asynccontextmanager
async def _bot(folder: Path) -> AsyncIterator[tuple[Core, Model]]:
    model = Model()
    model.learning_default = _summary
    await model.start()
    variables = {"CONFIDANT_MODEL": "stand-in", "OPENAI_API_KEY": "stand-in", "OPENAI_BASE_URL": model.url}
    try:
        async with open_core(population.settings_for(folder, **variables)) as core:
            yield core, model
    finally:
        await model.stop()


async def converse(folder: Path, count: int) -> None:
    """Hold the conversation through the real core, so that each reply has its real receipt."""
    async with _bot(folder) as (core, model):
        session = Session(core)
        for number, (user, text, reply) in enumerate(exchanges(count)):
            sitting, position = divmod(number, SITTING)
            at = START + timedelta(hours=6 * sitting, minutes=position)
            model.say(reply)
            await session.send(Line(**CHANNEL, user=user, id=str(number), text=text, at=at))
            model.requests.clear()
            if position == SITTING - 1:
                await core.services.worker.work_off(jobs.INDEX)
                await core.services.worker.work_off(jobs.SUMMARISE)


async def measure(folder: Path) -> list[Result]:
    """Edit one message of that conversation, and then delete another."""
    fixed = TYPO.replace("finaly", "finally")
    changes = {
        "A typo fix": Line(**CHANNEL, user=NAMES[1], edit=str(TYPO_AT), text=fixed),
        "A deletion": Line(**CHANNEL, user=NAMES[0], delete=str(SECRET_AT)),
    }
    results = []
    async with _bot(folder) as (core, _):
        session, database = Session(core), core.services.database
        for name, line in changes.items():
            await core.settle()
            before, began = await _written_by_the_bot(database), time.perf_counter()
            await session.send(line)
            seconds = time.perf_counter() - began
            left = {memory.id for memory in await _written_by_the_bot(database)}
            results.append(Result(name, seconds, before, [m for m in before if m.id not in left]))
    return results


async def _written_by_the_bot(database: Database) -> list[Memory]:
    return await memories.by_ids(
        database, await memories.ids_where(database, memories.columns.owner.is_(None))
    )


def _share(result: Result, kind: type[Memory]) -> str:
    erased, total = (sum(isinstance(m, kind) for m in some) for some in (result.erased, result.before))
    return f"{erased:,} of {total:,} ({erased / total:.2%})"


def report(results: list[Result]) -> str:
    rows = [
        f"| {r.name} | {_share(r, Turn)} | {_share(r, Summary)} | {_share(r, Memory)} | {r.seconds:.2f} s |"
        for r in results
    ]
    deletion = results[-1]
    paraphrases = {reply for _, reply in REPEATS.values() if SECRET_WORD not in reply}
    in_words = [sum(SECRET_WORD in m.text for m in some) for some in (deletion.erased, deletion.before)]
    in_other_words = [sum(m.text in paraphrases for m in some) for some in (deletion.erased, deletion.before)]
    return "\n".join(
        [
            "| After | Replies erased | Summaries erased | Both | Takes |",
            "|---|---|---|---|---|",
            *rows,
            "",
            "Erased, of those that name the secret: {} of {}.".format(*in_words),
            "Erased, of those that paraphrase it: {} of {}.".format(*in_other_words),
        ]
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exchanges", type=int, default=2000, help="at least 40")
    options = parser.parse_args(arguments)
    if options.exchanges < 2 * SITTING:
        parser.error(f"--exchanges must be at least {2 * SITTING}.")
    with TemporaryDirectory() as scratch:
        asyncio.run(converse(Path(scratch), options.exchanges))
        print(report(asyncio.run(measure(Path(scratch)))))


if __name__ == "__main__":
    main()
