"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_audit_space"), "audit", ["space"], unique=False)
    op.create_table(
        "channels",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), server_default="", nullable=False),
        sa.Column("access", sa.Text(), nullable=False),
        sa.Column("era", sa.Integer(), server_default="0", nullable=False),
        sa.Column("turned_external_at", sa.Double(), nullable=True),
        sa.Column("mode", sa.Text(), nullable=True),
        sa.Column("persona", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(op.f("ix_channels_space"), "channels", ["space"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("requests", sa.Integer(), server_default="1", nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("leased_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("kind", "key"),
        sqlite_with_rowid=False,
    )
    op.create_index("jobs_by_due", "jobs", ["kind", "due_at"], unique=False)
    op.create_table(
        "marks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "memories",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("access", sa.Text(), nullable=False),
        sa.Column("era", sa.Integer(), nullable=False),
        sa.Column("reach", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("link", sa.Text(), nullable=True),
        sa.Column("uses", sa.Integer(), server_default="0", nullable=False),
        sa.Column("replaced_at", sa.Double(), nullable=True),
        sa.Column("replaced_by", sa.BigInteger(), nullable=True),
        sa.Column("to_learn", sa.Boolean(), nullable=True),
        sa.Column("to_summarise", sa.Boolean(), nullable=True),
        sa.Column("summarised", sa.Boolean(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("parent_id", sa.BigInteger(), nullable=True),
        sa.Column("answers", sa.Text(), nullable=True),
        sa.Column("slot", sa.BigInteger(), nullable=True),
        sa.Column("edited_at", sa.Double(), nullable=True),
        sa.Column("first_id", sa.BigInteger(), nullable=True),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("category", sa.Text(), nullable=True),
        sa.Column("topic", sa.Text(), nullable=True),
        sa.Column("importance", sa.Double(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("learned", sa.Boolean(), nullable=True),
        sa.Column("turn_id", sa.BigInteger(), nullable=True),
        sa.Column("quote", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "memories_by_answered",
        "memories",
        ["answers", "id"],
        unique=False,
        sqlite_where=sa.text("answers IS NOT NULL"),
        postgresql_where=sa.text("answers IS NOT NULL"),
    )
    op.create_index("memories_by_channel", "memories", ["channel", "role", "at"], unique=False)
    op.create_index("memories_by_conversation", "memories", ["conversation", "id"], unique=False)
    op.create_index(
        "memories_by_importance",
        "memories",
        ["owner", "importance", "id"],
        unique=False,
        sqlite_where=sa.text("importance IS NOT NULL"),
        postgresql_where=sa.text("importance IS NOT NULL"),
    )
    op.create_index(
        "memories_by_owner",
        "memories",
        ["owner", "kind", "number"],
        unique=False,
        sqlite_where=sa.text("owner IS NOT NULL"),
        postgresql_where=sa.text("owner IS NOT NULL"),
    )
    op.create_index(
        "memories_by_owner_and_channel",
        "memories",
        ["owner", "channel"],
        unique=False,
        sqlite_where=sa.text("owner IS NOT NULL"),
        postgresql_where=sa.text("owner IS NOT NULL"),
    )
    op.create_index(
        "memories_by_replacement",
        "memories",
        ["replaced_by"],
        unique=False,
        sqlite_where=sa.text("replaced_by IS NOT NULL"),
        postgresql_where=sa.text("replaced_by IS NOT NULL"),
    )
    op.create_index(
        "memories_by_slot",
        "memories",
        ["slot"],
        unique=False,
        sqlite_where=sa.text("slot IS NOT NULL"),
        postgresql_where=sa.text("slot IS NOT NULL"),
    )
    op.create_index(
        "memories_by_subject",
        "memories",
        ["subject", "owner"],
        unique=False,
        sqlite_where=sa.text("subject IS NOT NULL"),
        postgresql_where=sa.text("subject IS NOT NULL"),
    )
    op.create_index(
        "memories_by_turn",
        "memories",
        ["turn_id"],
        unique=False,
        sqlite_where=sa.text("turn_id IS NOT NULL"),
        postgresql_where=sa.text("turn_id IS NOT NULL"),
    )
    op.create_index(
        "memories_to_learn",
        "memories",
        ["to_learn", "owner", "channel"],
        unique=False,
        sqlite_where=sa.text("to_learn IS NOT NULL"),
        postgresql_where=sa.text("to_learn IS NOT NULL"),
    )
    op.create_index(
        "memories_to_summarise",
        "memories",
        ["to_summarise", "conversation"],
        unique=False,
        sqlite_where=sa.text("to_summarise IS NOT NULL"),
        postgresql_where=sa.text("to_summarise IS NOT NULL"),
    )
    op.create_table(
        "offers",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("holds_text", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("token"),
    )
    op.create_index(op.f("ix_offers_owner"), "offers", ["owner"], unique=False)
    op.create_table(
        "people",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("remembering", sa.Boolean(), nullable=True),
        sa.Column("paused_at", sa.Double(), nullable=True),
        sa.Column("told_at", sa.Double(), nullable=True),
        sa.Column("forgot_all_at", sa.Double(), nullable=True),
        sa.Column("facts_numbered", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "spaces",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("left_at", sa.Double(), nullable=True),
        sa.Column("persona", sa.Text(), nullable=True),
        sa.Column("base_role", sa.Text(), nullable=True),
        sa.Column("person_budget", sa.BigInteger(), nullable=True),
        sa.Column("space_budget", sa.BigInteger(), nullable=True),
        sa.Column("allow", sa.Text(), nullable=True),
        sa.Column("block", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "usage",
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "space", "person"),
        sqlite_with_rowid=False,
    )
    op.create_index("usage_by_person", "usage", ["person", "day"], unique=False)
    op.create_table(
        "claims",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("memory_id", sa.BigInteger(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("channel", "message_id"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_claims_memory_id"), "claims", ["memory_id"], unique=False)
    op.create_index(op.f("ix_claims_message_id"), "claims", ["message_id"], unique=False)
    op.create_table(
        "receipts",
        sa.Column("holder_id", sa.BigInteger(), nullable=False),
        sa.Column("memory_id", sa.BigInteger(), nullable=False),
        sa.Column("recalled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["holder_id"], ["memories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("holder_id", "memory_id"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_receipts_memory_id"), "receipts", ["memory_id"], unique=False)

    if op.get_bind().dialect.name == "postgresql":
        # The planner's statistics would keep samples of text where no erasure reaches them.
        for column in ("text", "quote", "speaker", "topic", "subject"):
            op.execute(f"ALTER TABLE memories ALTER COLUMN {column} SET STATISTICS 0")
