"""Recall@10, with each part of the ranking taken out in turn: python -m benchmarks.recall [FILE]"""

import argparse
import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from unittest.mock import patch

from adapters.cli import wiring
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import cases
from benchmarks.cases import Case, Question
from benchmarks.population import ReusingEmbedder, settings_for
from memory.index import documents
from memory.recall import ranking, repeats, search
from memory.recall.question import Question as Asked

WHOLE, NO_PIECES = "Everything", "No pieces"
VARIANTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    WHOLE: nullcontext,
    **{f"No `{s.__name__}`": partial(patch.dict, ranking.WEIGHTS, {s: 0}) for s in ranking.WEIGHTS},
    'No "I" for names': partial(patch.object, Asked, "as_said_by", lambda question, _: question.text),
    "No setting apart of repeats": partial(
        patch.object, repeats, "set_apart", lambda ranked, _, wanted: (list(ranked[:wanted]), [])
    ),
    "No leaning on the turn before": partial(patch.object, search, "with_antecedents", lambda t, _: t),
    NO_PIECES: partial(patch.multiple, documents, PIECE_CHARACTERS=sys.maxsize, WORDS_CHARACTERS=sys.maxsize),
}

Shares = dict[str, list[list[float]]]  # Of the evidence found: by variant, case and question.


async def measure(all_cases: Sequence[Case], variants: Sequence[str] = tuple(VARIANTS)) -> Shares:
    shares: Shares = {name: [] for name in variants}
    embedder = ReusingEmbedder()
    with patch.object(wiring, "LocalEmbedder", lambda *_: embedder):
        for case in all_cases:
            # A follow-up is stored when it is asked, and would be there for the next variant to find.
            leaves_traces = any(question.after for question in case.questions)
            apart = [name for name in variants if leaves_traces or name == NO_PIECES]
            async with _stored(case) as session:
                for name in (name for name in variants if name not in apart):
                    with VARIANTS[name]():
                        shares[name].append([await _share(session, case, q) for q in case.questions])
            for name in apart:
                with VARIANTS[name]():
                    async with _stored(case) as session:
                        shares[name].append([await _share(session, case, q) for q in case.questions])
    return shares


@asynccontextmanager
async def _stored(case: Case) -> AsyncIterator[Session]:
    with TemporaryDirectory() as folder:
        async with wiring.open_core(settings_for(Path(folder))) as core:
            session = Session(core)
            for line in (*case.setup, {"settle": True}):
                await session.send(Line(**line))
            yield session


async def _share(session: Session, case: Case, question: Question) -> float:
    line = case.asker | ({"at": question.at} if question.at else {})
    if question.after:
        await session.send(Line(**line, text=question.after))
        await session.send(Line(settle=True))
    text = question.query if question.after else f"/memory search {question.query}"
    reply = (await session.send(Line(**line, text=text))).reply
    found = {memory.source for memory in reply.memories[:10]} if reply else set()
    return len(question.evidence & found) / len(question.evidence)


def table(shares: Shares, columns: dict[str, tuple[slice, slice]]) -> str:
    """Return a Markdown table. Each column is a slice of the cases, and of each one's questions."""

    def chosen(name: str, column: str) -> list[float]:
        which_cases, which_questions = columns[column]
        return [share for case in shares[name][which_cases] for share in case[which_questions]]

    filled = [column for column in columns if chosen(WHOLE, column)]
    rows = [["", *(f"{column} ({len(chosen(WHOLE, column))})" for column in filled)]]
    rows += [["---"] * len(rows[0])]
    rows += [[name, *(f"{mean(chosen(name, column)):.3f}" for column in filled)] for name in shares]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _slice(text: str) -> slice:
    if text.count(":") not in (1, 2):
        raise argparse.ArgumentTypeError("write a slice such as 2: or 1::2")
    return slice(*(int(part) if part else None for part in text.split(":")))


def main(arguments: Sequence[str] | None = None) -> None:
    every = slice(None)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="cases as JSON; with none, a small set is made")
    parser.add_argument("--held-out-cases", type=_slice, default=every, help="a slice, such as 2:")
    parser.add_argument("--held-out-questions", type=_slice, default=every, help="a slice, such as 1::2")
    options = parser.parse_args(arguments)
    try:
        all_cases = cases.load(options.file) if options.file else cases.generate()
    except (OSError, ValueError) as error:
        parser.error(f"{options.file} cannot be read as cases: {error}")
    columns = {"all": (every, every)}
    if not options.file:
        columns |= {case.name: (slice(n, n + 1), every) for n, case in enumerate(all_cases)}
    if (held_out := (options.held_out_cases, options.held_out_questions)) != columns["all"]:
        columns["held out"] = held_out
    print(table(asyncio.run(measure(all_cases)), columns))


if __name__ == "__main__":
    main()
