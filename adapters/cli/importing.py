"""`confidant import`: moves a whole bot's memories in from mem0."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from adapters.cli import logs, mapping
from adapters.cli.plurals import counted
from adapters.cli.wiring import open_services
from bot.errors import RefusalError
from bot.features.transfer import importing, moving
from bot.features.transfer.entries import Imported, Reading
from bot.features.transfer.parts import Parts
from bot.settings import Settings
from memory.errors import SetupError
from memory.records import Person
from memory.store import jobs

MOST_ENTRIES = 1_000_000
ROWS_SHOWN = 10
MEM0_DEFAULT_LIMITS = (20, 100)  # Of get_all: now, and before mem0 2.


def import_memories(
    file: Annotated[Path, typer.Argument(help="The JSON that mem0's get_all or export gave.")],
    map_file: Annotated[Path, typer.Option("--map", help=f"A text file. On each line, {mapping.HELP}.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be imported.")] = False,
) -> None:
    """Import many people's memories from mem0, as facts for their DMs. Stop the bot first."""
    settings = logs.initialize()
    try:
        reading = importing.read(file.read_bytes(), MOST_ENTRIES)
        accounts = mapping.read(map_file, reading.people)
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be read ({error.strerror}): check the name.") from None
    except RefusalError as refusal:
        raise SetupError(f"{file}: {refusal}") from None
    if not reading.people:
        raise SetupError(
            f"{file} has no memory with a user id: give the JSON of mem0's get_all. "
            "One person's own file goes to /memory import."
        )
    by_person: defaultdict[Person, list[Imported]] = defaultdict(list)
    for entry in reading.facts:
        if entry.user_id in accounts:
            by_person[accounts[entry.user_id]].append(entry)
    asyncio.run(_import(settings, by_person, dry_run=dry_run))
    for line in _left_out(reading, accounts):
        print(line)
    if dry_run:
        print("This was a dry run, so nothing was stored.")


async def _import(settings: Settings, by_person: dict[Person, list[Imported]], *, dry_run: bool) -> None:
    console, outcomes = Console(stderr=True), {}
    async with open_services(settings) as services:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Importing", total=sum(map(len, by_person.values())))
            for person, entries in by_person.items():
                advance = partial(progress.advance, task)
                outcomes[person] = await moving.move_in(
                    services.take(Parts), person, entries, advance, dry_run=dry_run
                )
            if not dry_run and (waiting := await jobs.keys_of(services.database, jobs.INDEX)):
                task = progress.add_task("Indexing", total=len(waiting))
                await services.worker.work_off(jobs.INDEX, partial(progress.advance, task))
    for person, entries in by_person.items():
        user_ids = ", ".join({entry.user_id: None for entry in entries})
        account = ":".join(filter(None, [person.platform, person.home, person.id]))
        print(f"{user_ids} ({account}), {counted(len(entries), 'memory', 'memories')}: {outcomes[person]}")


def _left_out(reading: Reading, accounts: dict[str, Person]) -> Iterator[str]:
    """Yield a line for all that was not imported. It names rows by number, since their text is private."""
    counts = Counter(entry.user_id for entry in reading.facts)
    for user_id, count in counts.items():
        if user_id not in accounts:
            memories = counted(count, "memory", "memories")
            yield f"{user_id or '(no user id)'}, {memories}: skipped, because the mapping has no account for it"
    for reason, skipped in reading.skipped_by_reason().items():
        numbers = [f"row {one.number}" if one.number else "a title" for one in skipped[:ROWS_SHOWN]]
        yield reason.value.format(count=f"{len(skipped):,}", examples=", ".join(numbers))
    if unused := accounts.keys() - reading.people:
        yield f"In the mapping, but not in the export: {', '.join(sorted(unused))}."
    if reading.missing:
        yield f"The export lacks {reading.missing:,} of the memories that it counts: import its other pages too."
    elif {len(reading.facts) + len(reading.skipped), *counts.values()}.intersection(MEM0_DEFAULT_LIMITS):
        yield "A count is just the default limit of mem0's get_all. If there may be more, export with a higher top_k."
