"""The seeded people as accounts on a platform, and a data folder that remembers them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import population
from memory.records import Memory, Person, Place

CONTENTS_FILE = "population.json"
FIRST_ID = 2 * 10**17


def on_discord(number: int) -> Person:
    return Person("discord", str(FIRST_ID + number), population.person(number).name)


def moved(count: int, homes: Sequence[tuple[Person, Place]]) -> Iterator[Memory]:
    """Yield the population's memories, each assigned to one of these accounts and places."""
    for number, memory in enumerate(population.generate(count, len(homes))):
        person, place = homes[number % len(homes)]
        yield replace(
            memory,
            owner=person.key,
            space=place.space_key,
            channel=place.channel_key,
            conversation=place.conversation_key,
            access=place.access,
        )


async def fill_once(folder: Path, memories: int, people: int) -> None:
    """Fill a data folder with Discord DMs, unless it was filled before."""
    wanted, contents = {"memories": memories, "people": people}, folder / CONTENTS_FILE
    if not folder.exists():
        homes = [(person, Place.direct(person)) for person in map(on_discord, range(people))]
        await population.fill(folder, moved(memories, homes), population.ReusingEmbedder())
        contents.write_text(json.dumps(wanted))
    if not contents.exists() or json.loads(contents.read_text()) != wanted:
        raise SystemExit(
            f"{folder} was not filled with {memories:,} memories of {people:,} people: name a new folder."
        )
