"""Checks which of the Discord servers that the bot is in it will serve."""

import os

from sqlalchemy.exc import DatabaseError

from adapters.cli import storage
from adapters.cli.doctor.check import LimitationError, NotCheckedError
from adapters.cli.plurals import counted
from bot.policy.serving import how_to_serve
from bot.settings import Settings
from memory.errors import SetupError
from memory.store import migrations, spaces

FIRST_REVISION_WITH_SERVED = "0009"


async def examine(settings: Settings) -> str:
    """Say how many servers are served, or warn of the others and say how to allow them."""
    if not settings.discord_token:
        raise NotCheckedError("Not set up.")
    if settings.allow:
        return "CONFIDANT_ALLOW decides. To allow another, add space:ID to it."
    from adapters.discord import diagnosis

    token = settings.discord_token.get_secret_value().strip()
    try:
        servers = await diagnosis.servers(token, settings.discord_api_url, await _served_before(settings))
    except ConnectionError as error:
        raise NotCheckedError(f"{error} To allow a server that is not yours, set CONFIDANT_ALLOW.") from None
    if servers.others:
        raise LimitationError(how_to_serve(servers.served, servers.others))
    found = f"It is in {counted(len(servers.served), 'server')}, and serves each."
    if not servers.public:
        return f"{found} The application is private, so only you can add it to another."
    return f"{found} A new one is served if you or your team own it, or if CONFIDANT_ALLOW names it."


async def _served_before(settings: Settings) -> set[str]:
    if not (settings.database_url or os.path.isfile(settings.data_dir / storage.DATABASE_FILE)):  # noqa: ASYNC240, PTH113
        return set()
    try:
        async with storage.database_of(settings) as sql:
            if not (revision := await migrations.revision(sql)):
                return set()
            if revision < FIRST_REVISION_WITH_SERVED:  # The next start counts all of these as served.
                return await spaces.known(sql, "discord")
            return await spaces.served(sql, "discord")
    except (SetupError, DatabaseError):
        raise NotCheckedError("There is no readable database to say which were served before.") from None
