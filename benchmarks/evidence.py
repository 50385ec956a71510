"""Evidence that reaches the model, against tokens spent: python -m benchmarks.evidence [FILE] [--chart SVG]"""

import argparse
import asyncio
import json
import shutil
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from adapters.cli import wiring
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import cases, chart
from benchmarks.cases import Case, Question
from benchmarks.population import DEEDS, NAMES, ReusingEmbedder, settings_for
from bot.llm.tokens import estimate_tokens
from memory.store import jobs
from tests.standins.model import Model

CAPS = (1000, 1500, 3000, 6000)


class Score(NamedTuple):
    pieces: int  # Of evidence that the question needs.
    share: float  # Of those, in the prompt.
    tokens: int


def generate(size: int = 20) -> list[Case]:
    """Return the generated cases, with added questions that each need `size` messages."""
    plain, *others = cases.generate(size)
    ids = [line["id"] for line in plain.setup if "id" in line]
    plain.questions += [
        Question(
            query=f"What has {name} {deed}?", evidence={i for i in ids if i.startswith(f"{name} {deed} ")}
        )
        for name, deed in product(NAMES[:2], DEEDS)
    ]
    return [plain, *others]


async def measure(all_cases: Sequence[Case], caps: Sequence[int] = CAPS) -> dict[int, list[Score]]:
    scores: dict[int, list[Score]] = {cap: [] for cap in caps}
    model, embedder = Model(), ReusingEmbedder()
    await model.start()
    try:
        for case in all_cases:
            with TemporaryDirectory() as scratch, patch.object(wiring, "LocalEmbedder", lambda *_: embedder):
                async with wiring.open_core(settings_for(stored := Path(scratch, "stored"))) as core:
                    session = Session(core)
                    for line in (*case.setup, {"settle": True}):
                        await session.send(Line(**line))
                for cap in caps:
                    copy = shutil.copytree(stored, Path(scratch, str(cap)))
                    scores[cap] += await _ask_all(copy, case, model, cap)
    finally:
        await model.stop()
    return scores


async def _ask_all(folder: Path, case: Case, model: Model, cap: int) -> list[Score]:
    settings = settings_for(
        folder, CONFIDANT_MODEL="any", OPENAI_BASE_URL=model.url, CONFIDANT_PROMPT_TOKENS=str(cap)
    )
    said, scores = {line["id"]: line["text"] for line in case.setup if "id" in line}, []
    async with wiring.open_core(settings) as core:
        session = Session(core)
        del core.services.worker.handlers[jobs.INDEX]  # So that no question is there for a later one to find.
        for number, question in enumerate(case.questions):
            line = (
                case.asker | {"thread": f"question-{number}"} | ({"at": question.at} if question.at else {})
            )
            for text in filter(None, [question.after, question.query]):
                reply = (await session.send(Line(**line, text=text))).reply
            held = {memory.source for memory in reply.memories} if reply else set()
            # The receipt says which message it was, and the prompt that its words were really sent.
            sent = [
                key
                for key in question.evidence & held
                if json.dumps(said[key].removeprefix("/remember ").strip()[:40], ensure_ascii=False)[1:-1]
                in model.last_prompt
            ]
            pieces = len(question.evidence)
            scores.append(Score(pieces, len(sent) / pieces, estimate_tokens(model.last_prompt)))
    return scores


def table(scores: dict[int, list[Score]]) -> str:
    def share(some: list[Score]) -> str:
        return f"{mean(score.share for score in some):.3f} ({len(some)})" if some else ""

    rows = [
        f"| {cap:,} | {mean(s.tokens for s in some):,.0f} | {share(some)} | "
        f"{share([s for s in some if s.pieces > 1])} |"
        for cap, some in scores.items()
    ]
    head = "| `CONFIDANT_PROMPT_TOKENS` | Mean tokens | Evidence in the prompt | Where several messages are needed |"
    return "\n".join([head, "|---|---|---|---|", *rows])


def as_chart(scores: dict[int, list[Score]]) -> str:
    shares = {
        f"{mean(s.tokens for s in some):,.0f} tokens, of at most {cap:,}": 100 * mean(s.share for s in some)
        for cap, some in scores.items()
    }
    return chart.bars("Evidence in the prompt, by mean tokens spent", shares, "%")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="cases as JSON; with none, a small set is made")
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args(arguments)
    try:
        all_cases = cases.load(options.file) if options.file else generate()
    except (OSError, ValueError) as error:
        parser.error(f"{options.file} cannot be read as cases: {error}")
    scores = asyncio.run(measure(all_cases))
    print(table(scores))
    if options.chart:
        options.chart.write_text(as_chart(scores), encoding="utf-8")


if __name__ == "__main__":
    main()
