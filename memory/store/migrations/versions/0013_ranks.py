"""The rank of each memory in a receipt, and facts' subjects that rest on their words alone."""

import sqlalchemy as sa
from alembic import op

from memory.repeats import subject_of

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("receipts", sa.Column("rank", sa.Integer()))
    connection = op.get_bind()
    facts = connection.execute(sa.text("SELECT id, text, speaker FROM memories WHERE subject IS NOT NULL"))
    if subjects := [{"id": row.id, "subject": subject_of(row.text, row.speaker)} for row in facts]:
        connection.execute(sa.text("UPDATE memories SET subject = :subject WHERE id = :id"), subjects)
