"""Replies that drew on none of their channel's history, or on no words but their person's."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("memories", sa.Column("without_history", sa.Boolean()))
    op.add_column("memories", sa.Column("unsteered", sa.Boolean()))
