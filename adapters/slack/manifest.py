"""The app manifest that an admin pastes into Slack."""

import json
from typing import Any

from adapters.slack.api import Payload
from bot.core import COMMANDS, SHORTCUTS
from bot.feature import CommandSpec
from bot.text.translation import ENGLISH, speaking, tr

SCOPES = (
    "app_mentions:read",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "im:write",
    "reactions:write",
    "users:read",
    *(f"{kind}:{right}" for kind in ("channels", "groups", "im", "mpim") for right in ("history", "read")),
)
MESSAGE_EVENTS = ("app_mention", "message.channels", "message.groups", "message.im", "message.mpim")
ACCESS_EVENTS = ("channel_shared", "channel_unshared", "member_joined_channel", "member_left_channel")
DELETION_EVENTS = ("channel_deleted", "group_deleted")
REMOVAL_EVENTS = ("app_uninstalled", "tokens_revoked")
OTHER_EVENTS = ("app_home_opened", "team_join", "user_change")


def slash_commands() -> dict[str, list[CommandSpec[Any]]]:
    """Group the commands by their first word, since Slack has no subcommands."""
    groups: dict[str, list[CommandSpec[Any]]] = {}
    for spec in COMMANDS:
        groups.setdefault(f"/{spec.name.split()[0]}", []).append(spec)
    return groups


def prefixed(command: str, prefix: str) -> str:
    return f"/{prefix}{command.removeprefix('/')}"


def manifest(prefix: str = "") -> Payload:
    return {
        "display_information": {
            "name": "Confidant",
            "description": tr("Remembers each person, and keeps their confidences."),
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,  # Or nobody can send the bot a DM.
            },
            "bot_user": {"display_name": "Confidant", "always_online": True},
            "shortcuts": [
                {
                    "name": tr(spec.label),
                    "type": "message",
                    "callback_id": name,
                    "description": tr(spec.description),
                }
                for name, spec in SHORTCUTS.items()
            ],
            "slash_commands": [_declared(name, specs, prefix) for name, specs in slash_commands().items()],
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES)}},
        "settings": {
            "event_subscriptions": {
                "bot_events": sorted(
                    [*MESSAGE_EVENTS, *ACCESS_EVENTS, *DELETION_EVENTS, *REMOVAL_EVENTS, *OTHER_EVENTS]
                )
            },
            "interactivity": {"is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }


def manifest_json(prefix: str = "", language: str = ENGLISH) -> str:
    """Return the manifest in one language, since Slack takes no translations of it."""
    with speaking(language):
        return json.dumps(manifest(prefix), indent=2) + "\n"


def _declared(name: str, specs: list[CommandSpec[Any]], prefix: str) -> Payload:
    of_group = tr("The {command} commands, answered only to you", command=prefixed(name, prefix))
    description = tr(specs[0].description) if len(specs) == 1 else of_group
    hint = " | ".join(filter(None, (spec.usage.removeprefix(name).strip() for spec in specs)))
    declared = {"command": prefixed(name, prefix), "description": description, "should_escape": True}
    return declared | {"usage_hint": hint} if hint else declared
