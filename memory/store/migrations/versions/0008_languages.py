"""The language that a person, or a space's admin, chose."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("people", sa.Column("chosen_language", sa.Text()))
    op.add_column("spaces", sa.Column("language", sa.Text()))
