"""Bringing a database up to this version's format."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from memory.errors import SetupError
from memory.store.database import Database


async def migrate(database: Database) -> None:
    async with database.write() as transaction:
        await transaction.connection.run_sync(_upgrade)


def _upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if MigrationContext.configure(connection).get_current_revision() not in {None, *known}:
        raise SetupError("This data was written by a newer Confidant: upgrade Confidant to open it.")
    command.upgrade(config, "head")
