"""What a long catch-up takes and costs, and how long others wait meanwhile: python -m benchmarks.catch_up"""

import argparse
import asyncio
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import population
from memory.store import jobs, usage
from tests.standins.model import Model

PEOPLE = 10
PAUSE = 0.1  # Between one answer and the next question.
SUMMARY = " ".join(population.ASIDES * 3)


class Run(NamedTuple):
    reply: str
    seconds: float
    calls: int
    tokens: int  # Counted against the asker's budget.
    idle_waits: list[float]
    waits: list[float]


class SlowSummariser(Model):
    seconds = 0.0

    async def _learn(self, body: Any) -> Any:
        await asyncio.sleep(self.seconds)
        return await super()._learn(body)


async def measure(folder: Path, messages: int, model_seconds: float) -> Run:
    """Catch up on a channel with no stored summaries, while someone else keeps asking there."""
    model, records = SlowSummariser(), list(population.generate(messages, PEOPLE, channel=True))
    model.seconds, model.learning_default = model_seconds, lambda _: SUMMARY
    await model.start()
    settings = population.settings_for(folder, CONFIDANT_MODEL="any", OPENAI_BASE_URL=model.url)
    here = {"channel": population.CHANNEL.channel, "access": "open"}
    asked_at, asker = records[-1].at + timedelta(hours=1), population.person(PEOPLE)
    try:
        async with open_core(settings) as core:
            session, services = Session(core), core.services
            for kind in services.worker.handlers.keys() - {jobs.INDEX}:
                del services.worker.handlers[kind]  # So that every background call is the catch-up's.
            await population.store(services.database, dict(enumerate(records, 1)))

            async def wait_for_a_reply() -> float:
                due = time.perf_counter() + PAUSE  # A blocked event loop also delays the asking.
                await asyncio.sleep(PAUSE)
                await session.send(Line(**here, user="other", text="Where is the kayak?"))
                return time.perf_counter() - due

            idle = [await wait_for_a_reply() for _ in range(10)][1:]
            line = Line(
                **here, user=asker.id, at=asked_at, text=f"/memory catchup {population.START:%Y-%m-%d}"
            )
            began, task, waits = time.perf_counter(), asyncio.create_task(session.send(line)), []
            while not task.done():
                waits.append(await wait_for_a_reply())
            seconds, reply = time.perf_counter() - began, task.result().reply
            space = population.CHANNEL.space_key
            spent = await usage.on_day(services.database, services.budget.today, space, asker.key)
    finally:
        await model.stop()
    if not reply or f"covers {messages:,} messages" not in reply.as_text.replace(
        str(messages), f"{messages:,}"
    ):
        raise RuntimeError(f"The period was not covered: {reply and reply.as_text}")
    return Run(reply.as_text, seconds, len(model.learning_requests), spent.by_person, idle, waits)


def table(run: Run) -> str:
    def waited(waits: list[float]) -> str:
        return f"{median(waits):.2f} s | {max(waits):.2f} s"

    return "\n".join(
        [
            "| During | Takes | Summary calls | Tokens charged | Others' median wait | Longest wait |",
            "|---|---|---|---|---|---|",
            f"| Nothing | | | | {waited(run.idle_waits)} |",
            f"| The catch-up | {run.seconds:.0f} s | {run.calls} | {run.tokens:,} | {waited(run.waits)} |",
        ]
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=5000)
    parser.add_argument("--model-seconds", type=float, default=0.2, help="for each summary call")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as folder:
        print(table(asyncio.run(measure(Path(folder), options.messages, options.model_seconds))))


if __name__ == "__main__":
    main()
