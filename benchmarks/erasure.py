"""How long `/forget all` takes, and how long others wait meanwhile: python -m benchmarks.erasure"""

import argparse
import asyncio
import itertools
import shutil
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import population
from memory.store import jobs, memories

PEOPLE = 10
PAUSE = 0.05  # Between one answer and the next person's question.


class Step(NamedTuple):
    name: str
    seconds: float
    waits: list[float]


async def measure(folder: Path, *, idle: float = 3) -> list[Step]:
    """Time each step of erasing the first person in a filled folder, while the others ask questions."""
    leaver = population.person(0)
    others = itertools.cycle(population.person(number) for number in range(1, PEOPLE))
    questions = (
        Line(user=person.id, name=person.name, text=text)
        for person, text in zip(others, itertools.cycle(population.questions(200)))
    )
    async with open_core(population.settings_for(folder)) as core:
        session, services = Session(core), core.services
        # Run by this benchmark alone, so that it cannot fall into another step.
        del services.worker.handlers[jobs.SCRUB]
        for line in itertools.islice(questions, PEOPLE):
            await session.send(line)
        work: dict[str, Callable[[], Awaitable[object]]] = {
            "Nothing": lambda: asyncio.sleep(idle),
            "`/forget all`: the preview": lambda: session.send(Line(user=leaver.id, text="/forget all")),
            "`/forget all`: the erasure": lambda: session.send(Line(user=leaver.id, press="Forget")),
            "Removing the vectors": lambda: services.worker.work_off(jobs.INDEX),
            "The scrub": lambda: services.erasure.scrub([]),
            "Compacting the index": lambda: services.worker.work_off(jobs.COMPACT),
        }
        steps = [await while_asking(name, run, session, questions) for name, run in work.items()]
        if await memories.owned_by(services.database, leaver.key):
            raise RuntimeError("Some memories were left, so the times would mean nothing.")
    return steps


async def while_asking(
    name: str, run: Callable[[], Awaitable[object]], session: Session, questions: Iterator[Line]
) -> Step:
    async def timed() -> float:
        began = time.perf_counter()
        await run()
        return time.perf_counter() - began

    task, waits = asyncio.create_task(timed()), []
    # A wait counts from when the question was due, since a blocked event loop also delays the asking.
    due = time.perf_counter()
    while not task.done():
        await asyncio.sleep(due - time.perf_counter())
        answer = await session.send(next(questions))
        waits.append(time.perf_counter() - due)
        if not (answer.reply and answer.reply.memories):
            raise RuntimeError("A reply recalled nothing, so its time would mean nothing.")
        due = time.perf_counter() + PAUSE
    return Step(name, await task, waits)


def table(steps: list[Step]) -> str:
    rows = [
        f"| {s.name} | {s.seconds:.2f} s | {len(s.waits)} | {median(s.waits):.2f} s | {max(s.waits):.2f} s |"
        for s in steps
    ]
    return "\n".join(
        ["| During | Takes | Replies | Median wait | Longest wait |", "|---|---|---|---|---|", *rows]
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000, help="in all; a tenth of them are erased")
    parser.add_argument("--keep", type=Path, help="keep the filled data folder here, and reuse it")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as scratch:
        filled = (options.keep or Path(scratch)) / f"{options.memories}-{PEOPLE}"
        if not filled.exists():
            print(f"Filling {options.memories:,} memories", file=sys.stderr)
            records = population.generate(options.memories, PEOPLE)
            asyncio.run(population.fill(filled, records, population.ReusingEmbedder()))
        folder = shutil.copytree(filled, Path(scratch) / "copy") if options.keep else filled
        print(table(asyncio.run(measure(folder))))


if __name__ == "__main__":
    main()
