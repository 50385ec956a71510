"""Who is in a server and with which roles, asked one person at a time: that needs no members intent."""

import asyncio
import logging
from collections.abc import Collection

import discord
from cachetools import TTLCache

from adapters.discord.failures import LOOKUP_FAILURES, describe
from adapters.discord.places import LOOKUP_SECONDS
from adapters.discord.reading import roles_of

log = logging.getLogger(__name__)

KEPT_SECONDS = 300


class Members:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._roles: TTLCache[tuple[int, int], frozenset[str]] = TTLCache(10_000, KEPT_SECONDS)
        self._homes: TTLCache[int, int] = TTLCache(10_000, KEPT_SECONDS)

    async def belongs(self, user_id: int, spaces: Collection[str], roles: Collection[str]) -> bool:
        # The lists also hold other platforms' ids.
        ids = {int(space) for space in spaces if space.isdecimal()}
        ids |= {self._home_of(int(role)) for role in roles if role.isdecimal()}
        servers = filter(None, map(self._client.get_guild, ids))
        held = await asyncio.gather(*(self._roles_in(server, user_id) for server in servers))
        # Every member holds @everyone, whose id is the server's.
        return not frozenset().union(*held).isdisjoint([*spaces, *roles])

    def _home_of(self, role_id: int) -> int:
        """The id of the role's server, or 0. It takes no request."""
        if (home := self._homes.get(role_id)) is None:
            home = next((server.id for server in self._client.guilds if server.get_role(role_id)), 0)
            if home or self._client.is_ready():
                self._homes[role_id] = home
        return home

    async def _roles_in(self, server: discord.Guild, user_id: int) -> frozenset[str]:
        """Empty for someone who is not a member."""
        if (roles := self._roles.get((server.id, user_id))) is not None:
            return roles
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                roles = roles_of(await server.fetch_member(user_id))
        except discord.NotFound:
            roles = frozenset()
        except LOOKUP_FAILURES as error:
            log.warning("Could not look up a member of Discord server %s (%s).", server.id, describe(error))
            return frozenset()
        self._roles[server.id, user_id] = roles
        return roles
