"""What blocking hides, and a space's choice to keep out facts from outside it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("memories", sa.Column("voices", sa.Text()))
    op.add_column("spaces", sa.Column("local_only", sa.Boolean()))
    for (block,) in op.get_bind().execute(sa.text("SELECT block FROM spaces WHERE block IS NOT NULL")).all():
        for entry in block.split():
            if entry.startswith("person:"):
                queue = "INSERT INTO jobs (kind, key, due_at) VALUES ('trace', :id, 0) ON CONFLICT DO NOTHING"
                op.execute(sa.text(queue).bindparams(id=entry.removeprefix("person:")))
