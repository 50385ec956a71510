"""A uid for every memory, one shape for every offer, a plain name for a column, and an index by source."""

import sqlalchemy as sa
from alembic import op

from memory.store.migrations import uids_in

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("ALTER TABLE memories RENAME COLUMN voices TO quoted_people")
    no_turn = sa.text("role IS NULL")
    op.create_index(
        "memories_by_source",
        "memories",
        ["source", "channel", "kind"],
        sqlite_where=no_turn,
        postgresql_where=no_turn,
    )
    connection = op.get_bind()
    if missing := connection.scalars(sa.text("SELECT id FROM memories WHERE uid IS NULL")).all():
        uids = uids_in(connection, sa.Table("memories", sa.MetaData(), autoload_with=connection))
        fill = sa.text("UPDATE memories SET uid = :uid WHERE id = :id")
        connection.execute(fill, [{"id": memory_id, "uid": uids[memory_id]} for memory_id in missing])

    for name, kind in (("old_text", sa.Text()), ("rests_on", sa.JSON()), ("source", sa.Text())):
        op.add_column("offers", sa.Column(name, kind))
    if connection.dialect.name == "postgresql":  # Or the planner would keep samples that no erasure reaches.
        op.execute("ALTER TABLE offers ALTER COLUMN old_text SET STATISTICS 0")
    offers = sa.Table("offers", sa.MetaData(), autoload_with=connection)
    for token, stored in connection.execute(sa.select(offers.c.token, offers.c.choices)).all():
        values = stored if isinstance(stored, dict) else {"choices": stored}
        values["old_text"] = values.pop("text", None)
        connection.execute(offers.update().where(offers.c.token == token).values(values))
