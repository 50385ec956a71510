"""`confidant reindex`, `jobs`, `backup` and `restore`: the upkeep of stored data."""

import asyncio
import os
import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection, func, inspect, select
from sqlalchemy.exc import DBAPIError

from adapters.cli import drafts, logs, storage
from adapters.cli.plurals import counted
from adapters.cli.wiring import prepare_storage
from bot.settings import Settings
from memory.errors import SetupError
from memory.lifecycle import backup as backup_file
from memory.lifecycle import restore as restores
from memory.lifecycle import tables
from memory.store import jobs as queue
from memory.store import migrations, schema
from memory.store.database import Database
from memory.store.disk import require_writable, sync_folder
from memory.store.sqlite import SqliteDatabase

SHOWN_JOBS = 50


def reindex() -> None:
    """Rebuild the search index from the database. Stop the bot first."""
    asyncio.run(prepare_storage(logs.initialize(), reindex=True))
    print("The index is rebuilt.")


def jobs(
    retry: Annotated[bool, typer.Option("--retry", help="Queue the set-aside jobs again.")] = False,
) -> None:
    """List the background jobs, and those that were set aside. This works while the bot runs."""
    settings = logs.initialize()
    storage.require_data(settings)

    async def report() -> None:
        async with storage.database_of(settings) as database:
            if not await migrations.revision(database):
                raise SetupError("The database is empty: start the bot once first.")
            if retry:
                async with database.write() as transaction:
                    print(f"Queued {counted(await queue.retry_set_aside(transaction), 'job')} again.")
            for row in await queue.overview(database):
                print(f"{row.kind}: {row.due} due, {row.later} later, {row.set_aside} set aside")
            for row in await queue.set_aside(database, SHOWN_JOBS):
                print(f"Set aside after {row.error}: {row.kind} {row.key}")

    asyncio.run(report())


def backup(
    file: Annotated[Path | None, typer.Argument(help="Where to write it, or a folder.")] = None,
) -> None:
    """Write a backup. This works while the bot runs."""
    settings = logs.initialize()
    drafts.remove_abandoned(settings.data_dir)
    storage.require_data(settings)
    if file is None or file.is_dir():
        file = (file or Path()) / f"confidant-{datetime.now(UTC):%Y%m%d-%H%M%S}.jsonl.gz"
    if file.exists():
        raise SetupError(f"{file} is already there: give another name, or a folder.")

    async def write(path: Path) -> int:
        async with storage.database_of(settings) as database:
            # Readable by its owner alone, and under its own name only once it is whole.
            with drafts.draft_folder(path.parent, settings.data_dir) as folder:
                draft = folder / "backup"
                draft.touch(mode=0o600)
                with draft.open("wb") as output:
                    count = await backup_file.write(database, output)
                    output.flush()
                    os.fsync(output.fileno())
                draft.replace(path)
                sync_folder(path.parent)
        return count

    try:
        print(f"Backed up {counted(asyncio.run(write(file)), 'memory', 'memories')} to {file}.")
    except OSError as error:
        raise SetupError(f"{file} cannot be written ({error.strerror}): choose another place.") from None


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `confidant backup` wrote.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the data that is there.")] = False,
    exact: Annotated[
        bool,
        typer.Option("--exact", help="Also undo the erasures, edits, pauses and settings made since."),
    ] = False,
) -> None:
    """Restore a backup into the configured database, and rebuild the index. Stop the bot first."""
    settings = logs.initialize()
    backup_file.check(file)
    restore_into = _restore_postgres if settings.database_url else _restore_sqlite
    count, changes = asyncio.run(restore_into(settings, file, overwrite=overwrite, exact=exact))
    asyncio.run(prepare_storage(settings))
    print(f"Restored {counted(count, 'memory', 'memories')}, and rebuilt the index.")
    print(_describe_changes(changes, exact=exact))
    if changes and not changes.same_install:
        print("The backup is from another install: whatever was forgotten there since may have come back.")


def _describe_changes(changes: restores.Changes | None, *, exact: bool) -> str:
    """Return what the restore did about all that changed after the backup."""
    if changes is None:
        return (
            "There was no readable database to tell what has changed since the backup. Whatever was forgotten, "
            "edited, narrowed or purged since then may have come back, and later pauses and admins' settings "
            "are lost: if the bot ran after the backup, tell its members and admins."
        )
    erased = counted(changes.erased, "erased memory", "erased memories")
    reminders = counted(changes.reminders, "sent or erased reminder")
    narrowed = counted(changes.narrowed, "memory", "memories")
    if exact:
        return (
            f"This brought back {erased}, {counted(changes.edited, 'wording')} from before an edit, and "
            f"{reminders}, and widened {narrowed} again. Pauses, admins' settings and the audit are as in the "
            "backup: tell members and admins."
        )
    return (
        f"Left out {erased} and {reminders}, kept {counted(changes.edited, 'later edit')}, and narrowed "
        f"{narrowed} again. Pauses, admins' settings and the audit were kept."
    )


async def _choices_in(database: Database) -> restores.Choices | None:
    """Return what people have erased, edited, paused or set, which a restore must respect."""
    async with database.snapshot() as connection:
        return await connection.run_sync(restores.read)


async def _choices_in_file(settings: Settings) -> restores.Choices | None:
    """Return the choices in the SQLite file, or None if it is lost or damaged, which the host is then told."""
    try:
        storage.require_data(settings)
        async with storage.database_of(settings) as database:
            return await _choices_in(database)
    except (SetupError, DBAPIError, sqlite3.Error):
        return None


async def _restore_postgres(
    settings: Settings, file: Path, *, overwrite: bool, exact: bool
) -> tuple[int, restores.Changes | None]:
    async with storage.claimed_database(settings, sole=True) as database:
        await _refuse_to_overwrite(database, overwrite)
        return await backup_file.restore(database, file, await _choices_in(database), exact=exact)


async def _restore_sqlite(
    settings: Settings, file: Path, *, overwrite: bool, exact: bool
) -> tuple[int, restores.Changes | None]:
    """Restore into a new file, so that a damaged database can be replaced and a failure harms nothing."""
    target, *side_files = storage.sqlite_files(settings)
    with storage.lock_data_folder(settings.data_dir):
        drafts.remove_abandoned(settings.data_dir)
        require_writable([settings.data_dir])
        if target.exists() and not overwrite and not storage.is_lost(settings):
            async with storage.database_of(settings) as database:
                await _refuse_to_overwrite(database, overwrite)
        choices = await _choices_in_file(settings)
        with drafts.draft_folder(settings.data_dir, settings.data_dir) as folder:
            restored = SqliteDatabase(folder / target.name)
            try:
                outcome = await backup_file.restore(restored, file, choices, exact=exact)
                if choices and not exact:
                    await tables.scrub(restored)  # What was erased again passed through this file.
            finally:
                await restored.close()
            for side_file in side_files:
                side_file.unlink(missing_ok=True)
            (folder / target.name).replace(target)
            sync_folder(target.parent)
    return outcome


async def _refuse_to_overwrite(database: Database, overwrite: bool) -> None:
    def holds_data(connection: Connection) -> bool:
        migrations.revision_of(connection)
        tables_of_data = [schema.memories, schema.people, schema.channels]
        present = (table for table in tables_of_data if inspect(connection).has_table(table.name))
        return any(connection.execute(select(func.count()).select_from(table)).scalar() for table in present)

    async with database.snapshot() as connection:
        if await connection.run_sync(holds_data) and not overwrite:
            raise SetupError(
                "The database already holds data, so nothing was changed: add --overwrite to replace it."
            )
