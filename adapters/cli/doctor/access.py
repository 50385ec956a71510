"""Checks whom the bot will answer: the allow list, and the servers that it is in."""

import re

from adapters.cli.doctor.storage import reading_database
from adapters.cli.plurals import counted
from adapters.common.checks import LimitationError, NotCheckedError
from adapters.common.declaration import ListServers
from adapters.platforms import PLATFORMS
from bot.policy.serving import how_to_serve
from bot.settings import Settings
from memory.store import migrations, spaces

TERMINAL = {"user", "default"}  # The terminal chat's person and space.
FIRST_REVISION_WITH_SERVED = "0009"


async def allow_list(settings: Settings) -> str:
    """Say who is answered, or warn of names, which match nobody where an id is needed."""
    if not settings.allow:
        return "None is set, so your own servers and workspace are served, and their members' DMs."
    ids = {entry.partition(":")[2] for entry in settings.allow}
    any_id = "|".join(platform.id_pattern for platform in PLATFORMS)
    if names := sorted(entry for entry in ids - TERMINAL if not re.fullmatch(any_id, entry)):
        titles = " or ".join(platform.title for platform in PLATFORMS)
        raise LimitationError(
            f"Nobody on {titles} has the id {' or '.join(names)}: use ids, not names, "
            "or remove CONFIDANT_ALLOW to serve your own servers and workspace."
        )
    if "person:user" in settings.allow:
        return "Only those on it are answered."
    return "Only those on it are answered. For the terminal chat, add person:user."


async def servers(platform: str, list_servers: ListServers, settings: Settings) -> str:
    """Say how many servers are served, or warn of the others and say how to allow them."""
    if settings.allow:
        return "CONFIDANT_ALLOW decides. To allow another, add space:ID to it."
    try:
        listed = await list_servers(settings, await _served_before(platform, settings))
    except ConnectionError as error:
        raise NotCheckedError(f"{error} To allow a server that is not yours, set CONFIDANT_ALLOW.") from None
    if listed.others:
        raise LimitationError(how_to_serve(listed.served, listed.others))
    found = f"It is in {counted(len(listed.served), 'server')}, and serves each."
    if not listed.public:
        return f"{found} The application is private, so only you can add it to another."
    return f"{found} A new one is served if you or your team own it, or if CONFIDANT_ALLOW names it."


async def _served_before(platform: str, settings: Settings) -> set[str]:
    async with reading_database(settings, "to say which were served before") as database:
        if not database or not (revision := await migrations.revision(database)):
            return set()
        if revision < FIRST_REVISION_WITH_SERVED:  # The next start counts all of these as served.
            return await spaces.known(database, platform)
        return await spaces.served(database, platform)
