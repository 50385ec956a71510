"""Who is in a server and with which roles, asked one person at a time: that needs no members intent."""

import asyncio
import logging
from collections.abc import Collection

import discord
from cachetools import TTLCache

from adapters.discord.api import LOOKUP_FAILURES, LOOKUP_SECONDS, describe
from adapters.discord.servers import shard_of

log = logging.getLogger(__name__)

KEPT_SECONDS = 300


class Members:
    def __init__(self, client: discord.Client, shards: Collection[int]) -> None:
        self._shards = shards
        self._client = client
        self._roles: TTLCache[tuple[int, int], frozenset[str]] = TTLCache(10_000, KEPT_SECONDS)
        self._homes: TTLCache[int, int] = TTLCache(10_000, KEPT_SECONDS)

    async def belongs(self, user_id: int, spaces: Collection[str], roles: Collection[str]) -> bool | None:
        """None if nothing matched and something could not be looked up."""
        # The lists also hold other platforms' ids.
        homes = {self._home_of(int(role)) for role in roles if role.isdecimal()}
        ids = {int(space) for space in spaces if space.isdecimal()} | homes
        held = await asyncio.gather(*(self._roles_in(each, user_id) for each in ids if self._may_be_in(each)))
        # Every member holds @everyone, whose id is the server's.
        if any(each and not each.isdisjoint([*spaces, *roles]) for each in held):
            return True
        role_elsewhere = 0 in homes and len(self._shards) < (self._client.shard_count or 1)
        return None if None in held or role_elsewhere else False

    def _may_be_in(self, server_id: int) -> bool:
        """Every DM goes to shard 0, whose process does not see the servers of other processes."""
        elsewhere = shard_of(self._client, server_id) not in self._shards
        return elsewhere or self._client.get_guild(server_id) is not None

    def _home_of(self, role_id: int) -> int:
        """The id of the role's server, or 0. It takes no request."""
        if (home := self._homes.get(role_id)) is None:
            home = next((server.id for server in self._client.guilds if server.get_role(role_id)), 0)
            if home or self._client.is_ready():
                self._homes[role_id] = home
        return home

    async def _roles_in(self, server_id: int, user_id: int) -> frozenset[str] | None:
        """Empty for someone who is not a member."""
        if (roles := self._roles.get((server_id, user_id))) is not None:
            return roles
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                member = await self._client.http.get_member(server_id, user_id)
            roles = frozenset(map(str, [server_id, *member["roles"]]))
        except discord.NotFound:
            roles = frozenset()
        except LOOKUP_FAILURES as error:
            log.warning("Could not look up a member of Discord server %s (%s).", server_id, describe(error))
            return None
        self._roles[server_id, user_id] = roles
        return roles
