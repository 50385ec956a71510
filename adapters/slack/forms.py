"""Converts forms to and from Slack's modals."""

import json
import logging
from typing import NamedTuple

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import FAILURES, Payload, describe
from bot.events import Form
from bot.text.translation import tr

log = logging.getLogger(__name__)

TITLE_LIMIT = 24
INPUT_LIMIT = 3000


class Origin(NamedTuple):
    """Where a person acted. A submission does not say where its form was opened, so the modal carries it."""

    channel: str
    response_url: str | None
    thread: str = ""
    home: bool = False  # The Home tab, which has neither a channel nor a response URL.


async def open_form(client: AsyncWebClient, trigger: str | None, form: Form, origin: Origin) -> bool:
    """Open a modal, and return whether that worked. A trigger lasts only 3 seconds."""
    if not trigger or len(form.text) > INPUT_LIMIT:
        return False
    try:
        await client.views_open(trigger_id=trigger, view=_modal(form, origin))
    except FAILURES as error:
        log.warning("Slack did not open a form (%s).", describe(error))
        return False
    return True


def submitted(view: Payload) -> tuple[Origin, str, list[Payload]]:
    """Return where a form was opened, and the text and files that it was sent with."""
    values = view["state"]["values"]
    text, file = (values.get(name, {}).get(name) or {} for name in ("text", "file"))
    origin = Origin(*json.loads(view["private_metadata"]))
    return origin, text.get("value") or "", file.get("files") or []


def _modal(form: Form, origin: Origin) -> Payload:
    field = {
        "type": "plain_text_input",
        "multiline": True,
        "max_length": min(form.max_characters, INPUT_LIMIT),
    }
    if form.text:
        field["initial_value"] = form.text
    blocks = [_input("text", form.label, field, optional=form.takes_file)]
    if form.takes_file:
        blocks.insert(0, _input("file", tr("File"), {"type": "file_input", "max_files": 1}, optional=True))
    return {
        "type": "modal",
        "callback_id": form.id,
        "private_metadata": json.dumps(origin),
        "title": _plain(form.title[:TITLE_LIMIT]),
        "submit": _plain(tr("Send")),
        "close": _plain(tr("Cancel")),
        "blocks": blocks,
    }


def _input(name: str, label: str, element: Payload, *, optional: bool) -> Payload:
    return {
        "type": "input",
        "block_id": name,
        "label": _plain(label),
        "element": element | {"action_id": name},
        "optional": optional,
    }


def _plain(text: str) -> Payload:
    return {"type": "plain_text", "text": text}
