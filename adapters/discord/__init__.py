"""Discord, through discord.py."""

from adapters.common.declaration import Adapter, Declaration

PLATFORM = "discord"


def _load() -> Adapter:
    from adapters.discord import connection, setup

    return Adapter(connection.serve, setup.CHECKS, setup.ask, setup.list_servers)


DECLARATION = Declaration(
    name=PLATFORM,
    tokens=["DISCORD_TOKEN"],
    load=_load,
    id_pattern=r"[0-9]+",
    account_pattern=r"(?P<id>\d+)",
    account_usage="discord:ID",
)
