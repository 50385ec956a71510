"""What a reply drew on, which messages were read again, and the Discord servers that are served."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("memories", sa.Column("without_history", sa.Boolean()))
    op.add_column("memories", sa.Column("unsteered", sa.Boolean()))
    op.add_column("claims", sa.Column("checked_until", sa.Double()))
    op.add_column("spaces", sa.Column("served", sa.Boolean()))
    # Until now every server was served, unless an allow list, which still decides, said otherwise.
    seen = "SELECT DISTINCT space FROM channels WHERE space LIKE 'discord/%'"
    op.execute(f"INSERT INTO spaces (key) {seen} AND space NOT IN (SELECT key FROM spaces)")  # noqa: S608
    op.execute(f"UPDATE spaces SET served = TRUE WHERE key IN ({seen})")  # noqa: S608
