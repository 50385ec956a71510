"""Search time, storing rate and memory as the store grows: python -m benchmarks.scale"""

import argparse
import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import chart, population
from benchmarks.process import Process, running
from memory.store.database import in_batches

WARM_UP = 5
STORED_AT_ONCE = 100


class Size(NamedTuple):
    memories: int
    people: int
    channel: bool = False

    def __str__(self) -> str:
        return f"{self.memories:,} " + ("in one channel" if self.channel else f"of {self.people} people")

    def line(self, number: int) -> dict[str, object]:
        """Return the sender and place of the nth line."""
        person = population.person(number % self.people)
        where = {"channel": population.CHANNEL.channel, "access": "open"} if self.channel else {}
        return {"user": person.id, "name": person.name, **where}


SIZES = (Size(1000, 5), Size(10_000, 50), Size(100_000, 500), Size(100_000, 50, channel=True))


@dataclass
class Result:
    search_ms: list[float] = field(default_factory=list)
    stored_per_second: float = 0
    peak_megabytes: float = 0


def measure(folder: Path, sizes: Sequence[Size], *, searches: int, messages: int) -> dict[Size, Result]:
    """Measure each size in turns, so that a machine whose speed drifts treats them alike."""
    folders = {size: folder / "-".join(map(str, size)) for size in sizes}
    asyncio.run(_fill(folders))
    results = {size: Result() for size in sizes}
    with ExitStack() as stack:
        processes = {size: stack.enter_context(running(folders[size])) for size in sizes}
        for process in processes.values():
            process.send(settle=True)
        for number, question in enumerate(population.questions(WARM_UP + searches)):
            for size, process in processes.items():
                took = _search(process, size.line(number), question)
                if number >= WARM_UP:
                    results[size].search_ms.append(1000 * took)
        seconds = dict.fromkeys(sizes, 0.0)
        for batch in in_batches(enumerate(population.texts(messages, seed=1)), STORED_AT_ONCE):
            for size, process in processes.items():
                seconds[size] += _store(process, size, batch)
        for size, process in processes.items():
            results[size].stored_per_second = messages / seconds[size]
            results[size].peak_megabytes = process.peak_megabytes()
    return results


async def _fill(folders: dict[Size, Path]) -> None:
    embedder = population.ReusingEmbedder()
    for size, folder in folders.items():
        if not folder.exists():
            print(f"Filling {size}", file=sys.stderr)
            records = population.generate(size.memories, size.people, channel=size.channel)
            await population.fill(folder, records, embedder)


def _search(process: Process, line: dict[str, object], question: str) -> float:
    began = time.perf_counter()
    if not process.send(**line, text=f"/memory search {question}")["memories"]:
        raise RuntimeError("A search found nothing, so its time would mean nothing.")
    return time.perf_counter() - began


def _store(process: Process, size: Size, batch: list[tuple[int, str]]) -> float:
    """Time storing until searchable, in a listening channel, since a DM would add the reply's time."""
    where = {"channel": population.CHANNEL.channel, "access": "open"}
    process.send(**where, admin=True, text="/confidant channel listen")
    began = time.perf_counter()
    for number, text in batch:
        process.send(**size.line(number) | where, text=text, addressed=False)
    process.send(settle=True)
    return time.perf_counter() - began


def table(results: dict[Size, Result]) -> str:
    rows = [
        f"| {size} | {median(r.search_ms):.1f} ms | {quantiles(r.search_ms, n=20)[-1]:.1f} ms "
        f"| {r.stored_per_second:.0f}/s | {r.peak_megabytes:.0f} MB |"
        for size, r in results.items()
    ]
    head = ["| Memories | Search, median | 95th percentile | Storing | Peak RSS |", "|---|---|---|---|---|"]
    return "\n".join(head + rows)


def as_chart(results: dict[Size, Result]) -> str:
    medians = {str(size): median(result.search_ms) for size, result in results.items()}
    return chart.bars("Median time of /memory search, by memories stored", medians, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    parser.add_argument("--keep", type=Path, help="keep the filled data folders here, and reuse them")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        results = measure((options.keep or Path(scratch)).resolve(), SIZES, searches=200, messages=300)
    print(table(results))
    if options.chart:
        options.chart.write_text(as_chart(results), encoding="utf-8")


if __name__ == "__main__":
    main()
