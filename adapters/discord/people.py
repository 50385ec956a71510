"""Looks up members and their roles one at a time, which needs no members intent."""

import asyncio
import logging
from collections.abc import Collection
from typing import NamedTuple

import discord
from cachetools import TTLCache

from adapters.discord.api import FAILURES, LOOKUP_SECONDS, describe
from adapters.discord.servers import shard_of

log = logging.getLogger(__name__)

KEPT_SECONDS = 300
GUEST = discord.MemberFlags(guest=True).value


class _Membership(NamedTuple):
    roles: frozenset[str]
    admitted: bool  # Neither a guest, nor still in the server's membership screening.


class Members:
    def __init__(self, client: discord.Client, shards: Collection[int]) -> None:
        self._shards = shards
        self._client = client
        self._roles: TTLCache[tuple[int, int], frozenset[str]] = TTLCache(10_000, KEPT_SECONDS)
        self._role_servers: TTLCache[int, int] = TTLCache(10_000, KEPT_SECONDS)

    async def belongs(self, user_id: int, spaces: Collection[str], roles: Collection[str]) -> bool | None:
        """Return whether the user is in one of the servers or roles, or None if that is unknown."""
        # The lists also hold other platforms' ids.
        role_servers = {self._server_of(int(role)) for role in roles if role.isdecimal()}
        ids = {int(space) for space in spaces if space.isdecimal()} | role_servers
        servers = filter(self._may_be_in, ids)
        memberships = await asyncio.gather(*(self.roles_in(server_id, user_id) for server_id in servers))
        # Every member holds @everyone, whose id is the server's.
        if any(own_roles and not own_roles.isdisjoint([*spaces, *roles]) for own_roles in memberships):
            return True
        role_elsewhere = 0 in role_servers and len(self._shards) < (self._client.shard_count or 1)
        return None if None in memberships or role_elsewhere else False

    async def is_full_member(self, server_id: int, user_id: int, base_role: str | None) -> bool:
        """Return whether the user is a full member, asking each time: no event tells of a member who left."""
        member = await self._fetch(server_id, user_id) if self._may_be_in(server_id) else None
        return member is not None and member.admitted and (base_role or str(server_id)) in member.roles

    async def roles_in(self, server_id: int, user_id: int) -> frozenset[str] | None:
        """Return the user's roles: empty for a non-member, None if the lookup fails."""
        roles = self._roles.get((server_id, user_id))
        if roles is None and (member := await self._fetch(server_id, user_id)):
            roles = self._roles[server_id, user_id] = member.roles
        return roles

    async def _fetch(self, server_id: int, user_id: int) -> _Membership | None:
        """Return what Discord says now, or None if the lookup fails."""
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                member = await self._client.http.get_member(server_id, user_id)
            roles = frozenset(map(str, [server_id, *member["roles"]]))
            is_waiting_or_guest = member.get("pending") or member.get("flags", 0) & GUEST
            return _Membership(roles, admitted=not is_waiting_or_guest)
        except discord.NotFound:
            return _Membership(frozenset(), admitted=False)
        except FAILURES as error:
            log.warning("Could not look up a member of Discord server %s (%s).", server_id, describe(error))
            return None

    def _may_be_in(self, server_id: int) -> bool:
        """Return whether the bot may be in a server. Shard 0 gets every DM, but not every server."""
        elsewhere = shard_of(self._client, server_id) not in self._shards
        return elsewhere or self._client.get_guild(server_id) is not None

    def _server_of(self, role_id: int) -> int:
        """Return the id of the role's server from the cache, or 0."""
        if (server_id := self._role_servers.get(role_id)) is None:
            server_id = next((server.id for server in self._client.guilds if server.get_role(role_id)), 0)
            if server_id or self._client.is_ready():
                self._role_servers[role_id] = server_id
        return server_id
