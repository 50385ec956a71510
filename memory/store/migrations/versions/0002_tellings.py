"""Format 2: a fact knows every message that told it, and a receipt can outlive its reply."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_COLUMNS = "fact_id, turn_id, text, quote, position, at, channel, access, era"


def upgrade() -> None:
    op.add_column("memories", sa.Column("unlearned", sa.Text()))
    op.create_table(
        "tellings",
        sa.Column(
            "fact_id", sa.BigInteger(), sa.ForeignKey("memories.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("turn_id", sa.BigInteger()),
        sa.Column("text", sa.Text()),
        sa.Column("quote", sa.Text()),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("access", sa.Text(), nullable=False),
        sa.Column("era", sa.Integer(), nullable=False),
    )
    op.create_index("ix_tellings_fact_id", "tellings", ["fact_id"])
    op.create_index("ix_tellings_turn_id", "tellings", ["turn_id"])
    op.execute(
        f"INSERT INTO tellings ({_COLUMNS})"  # noqa: S608
        " SELECT id, turn_id, CASE WHEN turn_id IS NOT NULL THEN text END, quote, coalesce(turn_id, id),"
        " at, channel, access, era FROM memories WHERE kind = 'fact'"
    )

    op.execute("CREATE TABLE old_receipts AS SELECT * FROM receipts")
    op.drop_table("receipts")
    op.create_table(
        "receipts",
        sa.Column("holder_id", sa.BigInteger(), primary_key=True),
        sa.Column("memory_id", sa.BigInteger(), primary_key=True),
        sa.Column("recalled", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO receipts SELECT holder_id, memory_id, recalled FROM old_receipts")
    op.drop_table("old_receipts")
    op.create_index("ix_receipts_memory_id", "receipts", ["memory_id"])

    if op.get_bind().dialect.name == "postgresql":
        # The planner's statistics would keep samples of text where no erasure reaches them.
        for table, column in (("memories", "unlearned"), ("tellings", "text"), ("tellings", "quote")):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")
