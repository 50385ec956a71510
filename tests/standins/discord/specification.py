"""Checks a request against Discord's own OpenAPI specification."""

import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

SPECIFICATION = json.loads((Path(__file__).parents[2] / "specs" / "discord-requests.json").read_text())


def _shape(path):
    return re.sub(r"{\w+}", "{}", path.removeprefix("/api/v10"))


VALIDATORS = {
    (method.upper(), _shape(path)): Draft202012Validator(
        {**schema, "components": SPECIFICATION["components"]}
    )
    for path, methods in SPECIFICATION["requests"].items()
    for method, schema in methods.items()
}


def _as_specified(fields):
    """Discord takes these both as numbers and as strings, and the specification names one form of each."""
    for key in ("id", "message_id", "channel_id", "guild_id", "recipient_id"):
        if isinstance(fields.get(key), int):
            fields[key] = str(fields[key])
    if fields.get("default_member_permissions"):
        fields["default_member_permissions"] = int(fields["default_member_permissions"])
    return fields


async def violation_in(request):
    resource = request.match_info.route.resource
    route = (request.method, _shape(resource.canonical if resource else request.path))
    if route not in VALIDATORS:
        return f"{route} is not in tests/specs/discord-requests.json"
    if not request.body_exists:
        return None
    is_json = request.content_type == "application/json"
    text = await request.text() if is_json else (await request.post())["payload_json"]
    error = best_match(VALIDATORS[route].iter_errors(json.loads(text, object_hook=_as_specified)))
    return error and f"{route} at {error.json_path}: {error.message}"
