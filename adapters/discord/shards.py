"""The client for a bot whose servers are split over several gateway connections."""

from typing import Any

import discord
from yarl import URL

from adapters.discord.gateway import GatewayUnreachableError
from adapters.discord.listeners import ConfidantClient
from adapters.discord.parsing import forget_servers_on_ready


class ShardedClient(ConfidantClient, discord.AutoShardedClient):
    """Runs several shards. Given a count, discord.py uses DEFAULT_GATEWAY without asking the API."""

    def __init__(self, *args: Any, shard_count: int, shard_ids: list[int], **options: Any) -> None:
        super().__init__(*args, shard_count=shard_count, shard_ids=shard_ids, **options)
        forget_servers_on_ready(self)
        self._own_shards = frozenset(shard_ids)

    async def launch_shard(self, gateway: URL, shard_id: int, *, initial: bool = False) -> None:
        # discord.py calls this again after a failure, for ever. Only its first call is `initial`.
        if not initial and not self.shards:
            raise GatewayUnreachableError
        await super().launch_shard(gateway, shard_id, initial=initial)

    def _note_connection(self, event: str, *args: Any) -> None:
        if event in ("shard_connect", "shard_resumed", "shard_disconnect"):
            self._set_connected(args[0], up=event != "shard_disconnect", fresh=event == "shard_connect")

    async def on_ready(self) -> None:
        """Do nothing: each shard is reconciled alone, since another may be down."""

    async def on_shard_ready(self, shard_id: int) -> None:
        await self._session_ready(shard_id)
