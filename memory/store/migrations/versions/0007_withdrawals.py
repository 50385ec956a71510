"""A lasting name for each memory, and the record of what was erased or narrowed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("memories", sa.Column("uid", sa.Text()))
    op.create_table(
        "withdrawals",
        sa.Column("uid", sa.Text(), primary_key=True),
        sa.Column("erased", sa.Boolean()),
        sa.Column("edited", sa.Boolean()),
        sa.Column("reach", sa.Text()),
        sqlite_with_rowid=False,
    )
