"""Converts forms to and from Discord's modals."""

from collections.abc import Mapping
from typing import Any

import discord

from bot.events import Form
from bot.text.translation import tr

TEXT_FIELD = "text"
FILE_FIELD = "file"
LABEL_LIMIT = 45
TEXT_LIMIT = 4000


def modal_of(form: Form) -> discord.ui.Modal:
    modal = discord.ui.Modal(title=form.title[:LABEL_LIMIT], custom_id=form.id)
    if form.takes_file:
        upload = discord.ui.FileUpload[discord.ui.Modal](custom_id=FILE_FIELD, required=False, max_values=1)
        modal.add_item(discord.ui.Label(text=tr("File"), component=upload))
    field = discord.ui.TextInput[discord.ui.Modal](
        custom_id=TEXT_FIELD,
        style=discord.TextStyle.paragraph,
        default=form.text[:TEXT_LIMIT] or None,
        required=not form.takes_file,
        # A field must have room for what it starts with.
        max_length=min(max(form.max_characters, len(form.text)), TEXT_LIMIT),
    )
    modal.add_item(discord.ui.Label(text=form.label[:LABEL_LIMIT], component=field))
    # Forms are routed by id, like buttons. A live modal would be kept for ever, with its text.
    modal.stop()
    return modal


def typed_into(submission: Mapping[str, Any]) -> str:
    fields = (label.get("component") or {} for label in submission.get("components") or [])
    return next((field.get("value") or "" for field in fields if field.get("custom_id") == TEXT_FIELD), "")
