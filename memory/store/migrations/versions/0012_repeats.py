"""The schedule of a reminder that repeats."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("reminders", sa.Column("schedule", sa.Text()))
