"""A fact has the days on which it holds, and a sentence that may have to stay in its place."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("memories", sa.Column("quote_stays", sa.Boolean()))
    op.add_column("memories", sa.Column("starts", sa.Text()))
    op.add_column("memories", sa.Column("ends", sa.Text()))
    has_start = sa.text("starts IS NOT NULL")
    op.create_index(
        "memories_by_start",
        "memories",
        ["owner", "starts"],
        sqlite_where=has_start,
        postgresql_where=has_start,
    )
    # Earlier quotes were never shown. One stays if its message was narrowed, or is no longer there to tell.
    op.execute(
        "UPDATE memories SET quote_stays = TRUE WHERE quote IS NOT NULL"
        " AND (turn_id IS NULL OR turn_id IN (SELECT id FROM memories WHERE kind = 'turn' AND reach = 'place'))"
    )
