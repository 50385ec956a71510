"""Time the first reply in Slack, and a channel's access: python -m benchmarks.large_workspace"""

import argparse
import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.cli.storage import DATABASE_FILE
from benchmarks.service import CONFIDANT, serving
from benchmarks.standins import TimedModel, TimedSlack
from memory.records import Access, Person, Place
from memory.store import places
from memory.store.sqlite import SqliteDatabase
from tests.standins.slack import PATIENCE, TEAM

CHANNEL = Place("slack", TEAM, "CALL", Access.UNKNOWN)
GIVE_UP_SECONDS = 600


async def measure(folder: Path, members: int) -> str:
    """Return the table's row for a channel of all the members."""
    async with TimedModel() as model, TimedSlack(page_size=1000, minute=60) as slack:
        for number in range(1, members + 1):
            slack.add_user(f"U{number}", f"Member {number}")
        slack.add_channel(CHANNEL.channel, "all", list(slack.users))

        async def connected() -> None:
            await slack.until(lambda: slack.connected)

        async with serving(CONFIDANT, folder, model.environment | slack.environment, connected):
            exchange = await slack.ask(Person("slack", "U1", home=TEAM), "Hello", CHANNEL.channel)
            if not (first_words := (await exchange.outcome(PATIENCE)).first_words):
                raise RuntimeError(f"The model's answer was not posted: {exchange.refusal or 'nothing'}")
            await _until_open(folder)
            seconds = time.perf_counter() - exchange.began
    return f"| {members:,} | {1000 * first_words:.0f} ms | {seconds:.0f} s |"


async def _until_open(folder: Path) -> None:
    database = SqliteDatabase(folder / DATABASE_FILE)
    try:
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while await places.last_access(database, CHANNEL) is not Access.OPEN:
                await asyncio.sleep(0.5)
    finally:
        await database.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, nargs="+", default=[50, 50_000])
    options = parser.parse_args()
    if min(options.members) < 2:
        parser.error("--members must be at least 2")
    print("| Members | First words | Open within |\n|---|---|---|")
    for members in options.members:
        with TemporaryDirectory() as scratch:
            print(asyncio.run(measure(Path(scratch), members)), flush=True)


if __name__ == "__main__":
    main()
