"""`confidant import`: moves a whole bot's memories in from mem0."""

import asyncio
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from adapters.cli import logs
from adapters.cli.wiring import open_services
from bot.errors import RefusalError
from bot.services import Services
from bot.settings import Settings
from bot.text.wording import counted
from bot.transfer import importing
from bot.transfer.entries import Imported
from bot.transfer.facts import as_facts, classify
from memory.errors import SetupError
from memory.facts import MAX_PER_PERSON, FactLimitError
from memory.records import Person
from memory.store import jobs, people

MOST_ENTRIES = 1_000_000
_ROW = re.compile(
    r'"?(?P<theirs>.+?)"?\s*[,;=\s]\s*"?(?P<platform>discord|slack|console):(?:(?P<home>[TE]\w+):)?(?P<id>[^",;\s]+)"?[,;\s]*',
    re.IGNORECASE,
)
_ROW_HELP = "write a mem0 user id, a comma, and discord:ID or slack:WORKSPACE:ID"


def import_memories(
    file: Annotated[Path, typer.Argument(help="The JSON that mem0's get_all or export gave.")],
    mapping: Annotated[Path, typer.Option("--map", help=f"A text file. On each line, {_ROW_HELP}.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be imported.")] = False,
) -> None:
    """Import many people's memories from mem0, as facts for their DMs. Stop the bot first."""
    settings = logs.initialize()
    try:
        reading, accounts = importing.read(file.read_bytes(), MOST_ENTRIES), _accounts(mapping)
    except OSError as error:
        raise SetupError(f"{error.filename} cannot be read ({error.strerror}): check the name.") from None
    except RefusalError as refusal:
        raise SetupError(f"{file}: {refusal}") from None
    by_user: defaultdict[str, list[Imported]] = defaultdict(list)
    for entry in reading.facts:
        by_user[entry.user_id].append(entry)
    asyncio.run(_import(settings, by_user, accounts, dry_run=dry_run))


def _accounts(mapping: Path) -> dict[str, Person]:
    accounts: dict[str, Person] = {}
    for number, line in enumerate(mapping.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if not (row := _ROW.fullmatch(line.strip())):
            is_heading = not accounts and ":" not in line
            if line.strip(" ,;\t") and not line.startswith("#") and not is_heading:
                raise SetupError(f"Line {number} of {mapping} cannot be read: {_ROW_HELP}.")
            continue
        person = Person(row["platform"].lower(), row["id"], home=row["home"] or "")
        if (person.platform == "slack") != bool(person.home):
            raise SetupError(
                f"Line {number} of {mapping}: a Slack account, and no other, needs its workspace or org."
            )
        if accounts.setdefault(row["theirs"], person) != person:
            raise SetupError(f"Line {number} of {mapping} gives {row['theirs']} a second account: keep one.")
    if not accounts:
        raise SetupError(f"{mapping} names no account: on each line, {_ROW_HELP}.")
    return accounts


async def _import(
    settings: Settings, by_user: dict[str, list[Imported]], accounts: dict[str, Person], *, dry_run: bool
) -> None:
    console, lines = Console(stderr=True), []
    async with open_services(settings) as services:
        for user in track(
            list(by_user), "Importing", console=console, transient=True, disable=not console.is_terminal
        ):
            outcome = await _import_one(services, accounts.get(user), by_user[user], dry_run=dry_run)
            lines.append(
                f"{user or '(no user id)'}, {counted(len(by_user[user]), 'memory', 'memories')}: {outcome}"
            )
        await services.worker.work_off(jobs.INDEX)
    print(*lines, sep="\n")


async def _import_one(
    services: Services, person: Person | None, entries: list[Imported], *, dry_run: bool
) -> str:
    if person is None:
        return "skipped, because the mapping has no account for it"
    state, now = await people.find(services.database, person.key), datetime.now(UTC)
    if not people.allows_reading(state, now, by_default=not services.settings.opt_in):
        return "skipped, because this person has paused or has not opted in"
    if state and state.forgot_all_at:  # Or a second run would bring back what they erased.
        return "skipped, because this person has used /forget all"
    try:
        unknown = {
            fact.text
            for fact in await services.facts.unknown(person.key, as_facts(person, person.id, entries, now))
        }
        if dry_run:
            return f"would import {len(unknown):,}"
        await classify(services.classifier, new := [entry for entry in entries if entry.text in unknown])
        return f"imported {await services.facts.add_imported(person.key, as_facts(person, person.id, new, now)):,}"
    except FactLimitError:
        return f"skipped, because a person has at most {MAX_PER_PERSON:,} facts"
