"""`confidant key`: making a key, and changing it."""

import asyncio
from contextlib import suppress

import typer

from adapters.cli import backups, keys, logs, storage
from adapters.common.environment import EnvFile, from_environment
from bot.settings import Settings
from memory.encryption import Key, WrongKeyError
from memory.errors import SetupError
from memory.store import migrations

app = typer.Typer(no_args_is_help=True, help="Make or change the key that encrypts the data.")


@app.command()
def new() -> None:
    """Print a new key for CONFIDANT_KEY. Nothing is changed."""
    print(Key.generate().text)


@app.command()
def rotate() -> None:
    """Change the key of the data, the automatic backups and the journal. Stop the bot first."""
    settings = logs.initialize()
    if not (old := keys.configured(settings)):
        raise SetupError("CONFIDANT_KEY is not set: set it to what `confidant key new` prints, and start.")
    storage.require_data(settings)
    key = asyncio.run(_rotate(settings, old))
    print("The data has a new key.")
    if settings.backup_dir:
        print(f"So have the backups and the journal in {settings.backup_dir}.")
    print("The next start rebuilds the index.")
    print("Any other backup still needs the old key: keep that, for `confidant restore --old-key-file`.")
    if settings.key_file or "CONFIDANT_KEY" in from_environment():
        where = settings.key_file or "CONFIDANT_KEY"
        print(f"Put the new key in {where} before the next start, and keep a copy apart from the backups:")
        print(key.text)
    else:
        file = EnvFile.read()
        file.changed({"CONFIDANT_KEY": key.text}).write()
        keys.end_rotation(settings)
        print("The new key is CONFIDANT_KEY in .env: keep a copy apart from the backups. The old one was:")
        print(old.text)


async def _rotate(settings: Settings, old: Key) -> Key:
    """Return the new key once all is encrypted with it. A run that was cut short is taken up again."""
    if key := keys.next_key(settings):
        with suppress(WrongKeyError):  # It was cut short before anything had changed.
            return await _finish(settings, old, key)
    async with storage.claimed_database(settings, sole=True) as database:
        if not await migrations.revision(database):
            raise SetupError("The database is empty: start the bot once first.")
        if (folder := await backups.folder_of(settings, database)) and not folder.has_journal:
            raise SetupError(
                f"{folder.path} has no journal of this data, so nothing was changed: mount its disk, check "
                "CONFIDANT_BACKUP_DIR or, if that folder is new, start the bot once first."
            )
        key = keys.begin_rotation(settings, old)
        if settings.database_url:
            await storage.keep_key_label(database, key)
    if not settings.database_url:
        with storage.lock_data_folder(settings.data_dir):
            storage.encrypt_file(settings, key)
    return await _finish(settings, old, key)


async def _finish(settings: Settings, old: Key, key: Key) -> Key:
    rotated = keys.in_use(settings, key)
    async with storage.claimed_database(rotated, sole=True) as database:
        if folder := await backups.folder_of(rotated, database):
            folder.encrypt_all(old)
    return key
