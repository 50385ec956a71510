"""What learning costs in a running conversation, in calls and tokens: python -m benchmarks.learning"""

import argparse
import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from adapters.cli.wiring import open_core
from adapters.console.events import Session
from adapters.console.line import Line
from benchmarks import population
from memory.index.embedder import DEFAULT_MODEL
from memory.store import facts
from tests.standins.model import Model

FACT_EVERY = 5  # Messages.
REPLY = " ".join(population.ASIDES * 2).strip()  # Longer than a summary's prompt takes of it.


class Cost(NamedTuple):
    messages: int
    message_tokens: int
    facts: int
    fact_prompts: list[int]  # The tokens of each.
    summary_prompts: list[int]


def _conversation(count: int) -> Iterator[str]:
    for number, text in enumerate(population.texts(count)):
        thing = population.THINGS[number // FACT_EVERY % len(population.THINGS)]
        yield text if number % FACT_EVERY else f"I love my {thing}. {text}"


def _propose(request: dict[str, Any]) -> object:
    """Answer a learning call with facts, so that the list of known ones fills up as it would in use."""
    if "response_format" not in request:
        return None
    said = [message["text"] for message in json.loads(request["messages"][-1]["content"])["messages"]]
    quotes = [text.partition(".")[0] for text in said if text.startswith("I love")]
    return {
        "facts": [{"quote": quote, "text": quote.replace("I love my", "Loves their")} for quote in quotes]
    }


def _tokenizer() -> Tokenizer:
    cache = population.settings_for(Path()).cache_dir
    path = next(cache.glob(f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/*/tokenizer.json"))
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


async def measure(folder: Path, messages: int, pause: float) -> Cost:
    model, said = Model(), list(_conversation(messages))
    model.default, model.learning_default = lambda _: REPLY, _propose
    await model.start()
    settings = population.settings_for(folder).model_copy(
        update={"model": "any", "openai_base_url": model.url}
    )
    try:
        async with open_core(settings) as core:
            session, person = Session(core), population.person(0)
            for text in said:
                await session.send(Line(user=person.id, name=person.name, text=text))
                await asyncio.sleep(pause)
            await core.settle()
            learned = await facts.count(core.services.database, person.key)
    finally:
        await model.stop()
    tokenizer = _tokenizer()

    def tokens(*texts: str) -> int:
        return sum(len(tokenizer.encode(text)) for text in texts)

    for_facts, for_summaries = [], []
    for request in model.learning_requests:
        prompt = tokens(*(message["content"] for message in request["messages"]))
        if schema := request.get("response_format"):
            for_facts.append(prompt + tokens(json.dumps(schema)))
        else:
            for_summaries.append(prompt)
    return Cost(messages, tokens(*said), learned, for_facts, for_summaries)


def table(cost: Cost) -> str:
    kinds = {"Facts": cost.fact_prompts, "Summaries": cost.summary_prompts}
    kinds["Both"] = cost.fact_prompts + cost.summary_prompts
    return "\n".join(
        [
            f"{cost.messages} messages of {cost.message_tokens / cost.messages:.0f} tokens on average, "
            f"{cost.facts} facts learned. Tokens are {DEFAULT_MODEL}'s.",
            "",
            "| For | Calls | Calls per message | Prompt tokens per message |",
            "|---|---|---|---|",
            *(
                f"| {kind} | {len(sizes)} | {len(sizes) / cost.messages:.2f} | {sum(sizes) / cost.messages:.0f} |"
                for kind, sizes in kinds.items()
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100)
    # Messages that come faster than the worker looks for jobs would make larger batches, and flatter the result.
    parser.add_argument(
        "--pause", type=float, default=1.1, help="seconds between a reply and the next message"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(table(asyncio.run(measure(Path(folder), options.messages, options.pause))))


if __name__ == "__main__":
    main()
