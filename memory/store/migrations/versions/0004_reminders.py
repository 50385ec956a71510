"""A person has a time zone, a locale and reminders."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("chosen_timezone", "timezone", "locale"):
        op.add_column("people", sa.Column(name, sa.Text()))
    op.create_table(
        "reminders",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), nullable=False, index=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False, index=True),
        sa.Column("turn_id", sa.BigInteger(), index=True),
        sa.Column("leased_until", sa.Double(), nullable=False, server_default="0"),
        sa.Column("failing_since", sa.Double()),
        sa.Column("undeliverable", sa.Boolean(), nullable=False),
    )
