"""Tables for erasures that outlast a crash or a message, and for what the marks held of people and places."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

# The planner's statistics would keep samples of these where no erasure reaches them.
_PERSONAL = {
    "offers": ("choices",),
    "reminders": ("text",),
    "people": ("chosen_timezone", "timezone", "locale", "chosen_language"),
    "channels": ("name", "persona"),
    "spaces": ("persona",),
    "audit": ("actor", "change"),
    "erasures": ("actor", "change"),
    "exclusions": ("words",),
    "lapsed": ("words",),
}


def _text(*names: str, primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False, primary_key=primary_key) for name in names]


def upgrade() -> None:
    op.create_table(
        "lapsed",
        sa.Column("holder_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("owner", sa.Text(), index=True),
        *_text("space", "channel", "conversation"),
        sa.Column("message_id", sa.Text(), index=True),
        *_text("words"),
    )
    op.create_table(
        "erasures",
        *_text("id", primary_key=True),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("space", "actor", "change")),
    )
    op.create_table(
        "erasure_items",
        *_text("erasure_id", primary_key=True),
        sa.Column("memory_id", sa.BigInteger(), primary_key=True, index=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "exclusions",
        *_text("within", "person_id", "words", primary_key=True),
        sa.Column("until", sa.Double(), nullable=False),
    )
    op.create_table(
        "unanswered",
        *_text("channel", "message_id", primary_key=True),
        *_text("person", "space", "conversation"),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("leased_until", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
    fresh_starts = op.create_table(
        "fresh_starts",
        *_text("person", "conversation", primary_key=True),
        *_text("space", "channel"),
        sa.Column("last_id", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    introductions = op.create_table("introductions", *_text("space", "channel", primary_key=True))
    _move_marks(fresh_starts, introductions)

    if op.get_bind().dialect.name == "postgresql":
        for table, columns in _PERSONAL.items():
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")


def _move_marks(fresh_starts: sa.Table, introductions: sa.Table) -> None:
    about_someone = "name LIKE 'fresh %' OR name LIKE 'introduced %'"
    moved = sa.text(f"DELETE FROM marks WHERE {about_someone} RETURNING name, value")  # noqa: S608
    for name, value in op.get_bind().execute(moved).all():
        kind, *person, place = name.split(" ")
        channel = place.partition("#")[0]
        space = "/".join(channel.split("/")[:2])
        if kind == "fresh":
            row = {"person": person[0], "conversation": place, "channel": channel, "last_id": int(value)}
            op.execute(fresh_starts.insert().values(space=space, **row))
        else:
            op.execute(introductions.insert().values(space=space, channel="" if place == space else place))
