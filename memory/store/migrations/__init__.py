"""Schema migrations, run by Alembic."""

import hashlib
import json
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Table, select, text

from memory.errors import SetupError
from memory.store.database import Database
from memory.store.schema import metadata

# A migration that drops a table must keep its name here, for backups.
TABLE_NAMES = frozenset(metadata.tables)

RENAMED_COLUMNS = {"voices": "quoted_people"}  # For whatever reads a database without migrating it.


async def migrate(database: Database) -> None:
    """Upgrade the schema in one exclusive transaction, so processes that start together migrate once."""
    async with database.write() as transaction:
        await transaction.connection.run_sync(upgrade)


async def revision(database: Database) -> str | None:
    async with database.snapshot() as connection:
        return await connection.run_sync(revision_of)


def upgrade(connection: Connection, to: str = "head") -> None:
    revision_of(connection)
    command.upgrade(_config(connection), to)


def revision_of(connection: Connection) -> str | None:
    """Return the schema's revision, or None if there is none. Raise SetupError if it is too new."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and not is_known(revision):
        raise SetupError("This data was written by a newer Confidant: upgrade Confidant to open it.")
    return revision


def newest() -> str | None:
    return ScriptDirectory.from_config(_config()).get_current_head()


def is_known(revision: object) -> bool:
    return any(
        script.revision == revision for script in ScriptDirectory.from_config(_config()).walk_revisions()
    )


def drop_everything(connection: Connection) -> None:
    revision_of(connection)
    metadata.drop_all(connection)
    connection.execute(text("DROP TABLE IF EXISTS alembic_version"))


def uids_in(connection: Connection, memories: Table) -> dict[int, str]:
    """Return each memory's uid by its id, at any revision. One without is named by what all copies of it share."""
    names = ("id", "kind", "at", "source", "owner", "uid")
    uids = {}
    for row in connection.execute(select(*(memories.c[name] for name in names if name in memories.c))):
        person_id = (row.owner or "").rpartition("/")[2]  # The rest of a person's key can change.
        shared = json.dumps([row.id, row.kind, float(row.at), row.source, person_id])
        uids[row.id] = getattr(row, "uid", None) or hashlib.sha256(shared.encode()).hexdigest()[:20]
    return uids


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
