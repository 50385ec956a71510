"""Checks that the allow list holds ids, since a name in it matches nobody."""

import re

from adapters.cli.doctor.check import LimitationError
from bot.settings import Settings

TERMINAL = {"user", "default"}  # The terminal chat's person and space.
_PLATFORM_ID = re.compile(r"[0-9]+|[A-Z][A-Z0-9]+")  # Discord's, and Slack's.


async def examine(settings: Settings) -> str:
    """Say who is answered, or warn of entries that cannot be ids."""
    if not settings.allow:
        return "None is set, so your own servers and workspace are served, and their members' DMs."
    ids = {entry.partition(":")[2] for entry in settings.allow}
    if names := sorted(one for one in ids - TERMINAL if not _PLATFORM_ID.fullmatch(one)):
        raise LimitationError(
            f"Nobody on Discord or Slack has the id {' or '.join(names)}: use ids, not names, "
            "or remove CONFIDANT_ALLOW to serve your own servers and workspace."
        )
    if "person:user" in settings.allow:
        return "Only those on it are answered."
    return "Only those on it are answered. For the terminal chat, add person:user."
