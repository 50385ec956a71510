"""Search time, storing rate and memory as the store grows: python -m benchmarks.scale"""

import argparse
import asyncio
import itertools
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import qdrant_edge as edge

from adapters.cli.storage import INDEX_FOLDER
from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import chart, erasure, population
from benchmarks.process import Process, running
from memory.index import generations, queries
from memory.index.protocol import NO_FILTER
from memory.recall.search import CANDIDATES
from memory.store.database import in_batches

WARM_UP = 5
STORED_AT_ONCE = 100


class Size(NamedTuple):
    memories: int
    people: int
    channel: bool = False
    shared: bool = False

    def __str__(self) -> str:
        if self.shared:
            return f"{self.memories:,} in a shared space"
        return f"{self.memories:,} " + ("in one channel" if self.channel else f"of {self.people} people")

    @property
    def folder(self) -> str:
        return "-".join(map(str, self))

    def line(self, number: int) -> dict[str, Any]:
        """Return the sender and place of the nth line."""
        person = population.person(number % self.people)
        where = (
            {"channel": population.CHANNEL.channel, "access": "open"} if self.channel or self.shared else {}
        )
        return {"user": person.id, "name": person.name, **where}


OWN = Size(1000, 5)


@dataclass
class Result:
    search_ms: list[float] = field(default_factory=list)
    stored_per_second: float = 0
    peak_megabytes: float = 0


def measure(folder: Path, sizes: Sequence[Size], *, searches: int, messages: int) -> dict[Size, Result]:
    """Measure each size in turns, so that a machine whose speed drifts treats them alike."""
    folders = {size: folder / size.folder for size in sizes}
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
    embedder = population.SyntheticEmbedder()
    for size, folder in folders.items():
        if not folder.exists():
            print(f"Filling {size}", file=sys.stderr)
            records = population.generate(
                size.memories, size.people, channel=size.channel, shared=size.shared
            )
            await population.fill(folder, population.varied(records), embedder)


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


async def in_common(folder: Path, searches: int) -> float:
    """Return the share of an exact search's top 10 by meaning that a shared space's search finds."""
    vectors = await population.ReusingEmbedder().embed_documents(population.questions(searches))
    keys = [f"shared {place.channel_key}" for place in population.SHARED]
    must = queries.conditions(keys, NO_FILTER)
    shares = []
    with closing(edge.EdgeShard.load(str(generations.current(folder / INDEX_FOLDER)))) as shard:
        for vector in vectors:
            query = edge.Query.Nearest(vector, "dense")
            exact = shard.search(
                edge.SearchRequest(query, 10, filter=edge.Filter(must=must), params=queries.EXACT)
            )
            found = queries.by_meaning(shard, must, vector, CANDIDATES)[:10]
            shares.append(len({p.id for p in found} & {p.id for p in exact}) / len(exact))
    return mean(shares)


async def upkeep(folder: Path, size: Size) -> erasure.Step:
    """Time replies while the index is compacted, which is its only upkeep."""
    asked = enumerate(itertools.cycle(population.questions(200)))
    questions = (Line(**size.line(number), text=text) for number, text in asked)
    async with open_core(population.settings_for(folder)) as core:
        session = Session(core)
        for line in itertools.islice(questions, WARM_UP):
            await session.send(line)
        return await erasure.while_asking(
            f"Compacting {size}", lambda: core.services.indexer.compact([]), session, questions
        )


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
    parser.add_argument("--shared", type=int, default=100_000, help="messages in the shared space")
    options = parser.parse_args()
    space = Size(options.shared, 500, shared=True)
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        results = measure(folder, (OWN, space), searches=200, messages=300)
        print(table(results))
        ratio = median(results[space].search_ms) / median(results[OWN].search_ms)
        print(f"\nA shared space's search takes {ratio:.2f} times a person's own.")
        common = asyncio.run(in_common(folder / space.folder, 100))
        print(f"Top 10 in common with an exact search: {common:.1%}\n", flush=True)
        # On a copy, since stored questions would change a later run's searches.
        copy = shutil.copytree(folder / space.folder, Path(scratch) / "copy")
        print(erasure.table([asyncio.run(upkeep(copy, space))]))
    if options.chart:
        options.chart.write_text(as_chart(results), encoding="utf-8")


if __name__ == "__main__":
    main()
