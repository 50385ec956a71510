"""Time from a message to the first posted words of its answer: python -m benchmarks.first_words"""

import argparse
import asyncio
import re
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import crowd, population
from benchmarks.service import CONFIDANT, serving
from benchmarks.standins import FIRST_TOKEN_SECONDS, TimedDiscord, TimedModel, TimedSlack
from memory.records import Access, Person, Place
from tests.standins.discord import PATIENCE, SERVER
from tests.standins.slack import TEAM

TARGET = 1.2
PAUSE_SECONDS = 0.3
STORED = re.compile(f"I ({'|'.join(population.DEEDS)}) the".encode())


class Case(NamedTuple):
    platform: TimedDiscord | TimedSlack
    asker: Person
    place: Place


async def measure(folder: Path, *, messages: int, memories: int) -> dict[str, list[float]]:
    """Return each message's seconds, by case. The first is a first contact, with every cache empty."""
    async with TimedModel() as model, TimedDiscord() as discord, TimedSlack() as slack:
        cases = _cases(discord, slack)
        homes = [(case.asker, case.place) for case in cases.values()]
        await population.fill(folder, crowd.moved(memories * len(homes), homes), population.ReusingEmbedder())

        async def connected() -> None:
            await discord.connected()
            await slack.until(lambda: slack.connected)

        seconds: dict[str, list[float]] = {name: [] for name in cases}
        variables = model.environment | discord.environment | slack.environment
        async with serving(CONFIDANT, folder, variables, connected):
            # The cases take turns, so that a machine whose speed drifts treats them alike.
            for question in population.questions(1 + messages):
                for name, case in cases.items():
                    await asyncio.sleep(PAUSE_SECONDS)
                    seconds[name].append(await _first_words(case, question))
                    if not STORED.search(model.last_prompt):
                        raise RuntimeError(f"A {name} recalled nothing, so its time would mean nothing.")
    return seconds


def _cases(discord: TimedDiscord, slack: TimedSlack) -> dict[str, Case]:
    ana, ben = crowd.on_discord(0), crowd.on_discord(1)
    chidi, dara = (Person("slack", f"U{name.upper()}", name, TEAM) for name in ("Chidi", "Dara"))
    for person in (chidi, dara):
        slack.add_user(person.id, person.name)
    slack.add_channel("CGENERAL", "general", [chidi.id, dara.id])
    return {
        "Discord DM": Case(discord, ana, Place.direct(ana)),
        "Discord mention": Case(discord, ben, Place("discord", SERVER, discord.general, Access.OPEN)),
        "Slack DM": Case(slack, chidi, Place.direct(chidi)),
        "Slack mention": Case(slack, dara, Place("slack", TEAM, "CGENERAL", Access.OPEN)),
    }


async def _first_words(case: Case, question: str) -> float:
    exchange = await case.platform.ask(
        case.asker, question, None if case.place.is_direct else case.place.channel
    )
    await exchange.outcome(PATIENCE)
    if not (exchange.first_words and exchange.whole):
        raise RuntimeError(
            f"The model's answer was not posted. The bot said: {exchange.refusal or 'nothing'}"
        )
    return exchange.first_words


def table(seconds: dict[str, list[float]]) -> str:
    def cell(took: float) -> str:
        return f"{1000 * took:.0f} ms ({took / FIRST_TOKEN_SECONDS:.2f}×)"

    rows = [
        f"| {name} | {cell(median(rest))} | {cell(max(rest))} | {cell(first)} |"
        for name, (first, *rest) in seconds.items()
    ]
    note = f"The model's first token takes {1000 * FIRST_TOKEN_SECONDS:.0f} ms. The target is {TARGET}×."
    return "\n".join(
        ["| First words | Median | Worst | First contact |", "|---|---|---|---|", *rows, "", note]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=20, help="in each case, after the first contact")
    parser.add_argument("--memories", type=int, default=200, help="stored for each asker")
    options = parser.parse_args()
    if min(options.messages, options.memories) < 1:
        parser.error("--messages and --memories must be at least 1")
    with TemporaryDirectory() as scratch:
        print(table(asyncio.run(measure(Path(scratch, "data"), **vars(options)))))


if __name__ == "__main__":
    main()
