"""How long purging a large channel takes, and how long others wait meanwhile: python -m benchmarks.purge"""

import argparse
import asyncio
import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import population
from benchmarks.erasure import Step, table, while_asking
from memory.lifecycle.selections import Purge
from memory.store import jobs

PEOPLE = 10


async def measure(folder: Path, messages: int) -> list[Step]:
    """Purge a channel whose rows are stored but not indexed, while someone asks questions in a DM."""
    admin = partial(Line, user="admin", admin=True, channel=population.CHANNEL.channel, access="open")
    questions = itertools.repeat(Line(user="other", text="Where is the kayak?"))
    async with open_core(population.settings_for(folder)) as core:
        session, services = Session(core), core.services
        del services.worker.handlers[jobs.SCRUB]  # `benchmarks.erasure` measures it.
        records = population.generate(messages, PEOPLE, channel=True)
        await population.store(services.database, dict(enumerate(records, 1)))
        await session.send(Line(user="other", text="/remember The kayak is in the shed"))
        work = {
            "The preview, by a word": partial(session.send, admin(text="/confidant purge kayak")),
            "The preview, of everything": partial(session.send, admin(text="/confidant purge")),
            "Erasing everything": partial(session.send, admin(press="Erase")),
        }
        steps = [await while_asking(name, run, session, questions) for name, run in work.items()]
        if await Purge(population.CHANNEL).memory_ids(services.database):
            raise RuntimeError("Some messages were left, so the times would mean nothing.")
    return steps


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    with TemporaryDirectory() as folder:
        print(table(asyncio.run(measure(Path(folder), parser.parse_args(arguments).messages))))


if __name__ == "__main__":
    main()
