"""Patches discord.py's parsers for gateway events that it mishandles."""

from typing import Any

import discord


def amend_parsers(client: discord.Client) -> None:
    parsers = client._connection.parsers  # There is no public hook that runs before a parser.
    parse_update, parse_deletion = parsers["MESSAGE_UPDATE"], parsers["CHANNEL_DELETE"]
    parse_server = parsers["GUILD_CREATE"]

    def message_update(data: dict[str, Any]) -> None:
        # On a partial update, discord.py raises KeyError and the connection ends.
        if {"content", "author", "type"} <= data.keys():
            parse_update(data)

    def channel_delete(data: dict[str, Any]) -> None:
        parse_deletion(data)
        # discord.py reports only the channels in its cache, and has no raw event for the rest.
        if data.get("guild_id"):
            client.dispatch("raw_channel_delete", int(data["guild_id"]), int(data["id"]))

    def guild_create(data: dict[str, Any]) -> None:
        # A session begins with a list of the bot's servers. `guild_join` ignores it, and misses early additions.
        is_new = client.get_guild(int(data["id"])) is None
        parse_server(data)
        if is_new and (server := client.get_guild(int(data["id"]))):
            client.dispatch("server_added", server)

    parsers.update(MESSAGE_UPDATE=message_update, CHANNEL_DELETE=channel_delete, GUILD_CREATE=guild_create)


def forget_servers_on_ready(client: discord.Client) -> None:
    """Drop servers that a new session does not list. A sharded client would keep them cached."""
    state = client._connection
    parse_ready = state.parsers["READY"]

    def ready(data: dict[str, Any]) -> None:
        listed = {int(server["id"]) for server in data["guilds"]}
        for server in client.guilds:
            if server.shard_id == data["shard"][0] and server.id not in listed:
                state._remove_guild(server)
        parse_ready(data)

    state.parsers["READY"] = ready
