"""Notes, shared channels and backfills."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("memories", sa.Column("backfilled", sa.Boolean()))
    op.add_column("memories", sa.Column("saved_by", sa.Text()))
    is_note = sa.text("saved_by IS NOT NULL")
    op.create_index(
        "memories_notes", "memories", ["channel", "id"], sqlite_where=is_note, postgresql_where=is_note
    )
    op.add_column("channels", sa.Column("mode_since", sa.Double()))
    op.add_column("channels", sa.Column("has_space_notes", sa.Boolean()))
    op.create_index("ix_channels_mode", "channels", ["mode"])
    op.create_index("ix_channels_has_space_notes", "channels", ["has_space_notes"])
    op.create_table(
        "backfills",
        sa.Column("channel", sa.Text(), sa.ForeignKey("channels.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("by_admin", sa.Boolean(), primary_key=True),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("cursor", sa.Text(), nullable=False, server_default=""),
        sa.Column("shares", sa.Boolean(), nullable=False),
        sa.Column("read", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("stored", sa.Integer(), nullable=False, server_default="0"),
    )
