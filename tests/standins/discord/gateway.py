"""The gateway: sessions, and the frames sent to the bot."""

from aiohttp import WSMsgType, web

from tests.standins.discord.world import BOT_ROLE, FORUM, SERVER, TEXT, World


class Gateway(World):
    async def connected(self, sessions=1):
        await self.until(lambda: self.sessions >= sessions)

    async def hang_up(self, code):
        await self._socket.close(code=code)

    async def dispatch(self, event, data):
        self._sequence += 1
        await self._socket.send_json({"op": 0, "t": event, "s": self._sequence, "d": data})

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45000}})
        async for frame in socket:
            if frame.type is not WSMsgType.TEXT:
                break
            packet = frame.json()
            if packet["op"] == 1:
                await socket.send_json({"op": 11})
            elif packet["op"] == 2 and packet["d"]["intents"] & self.forbidden_intents:
                await socket.close(code=4014)
            elif packet["op"] in (2, 6):
                self._socket = socket
                await (self._greet(packet["d"]) if packet["op"] == 2 else self.dispatch("RESUMED", {}))
                self.sessions += 1
                self._changed.set()
        return socket

    async def _greet(self, identity):
        self.intents = identity["intents"]
        bot = self.user("confidant")
        ready = {
            "user": bot,
            "session_id": "session",
            "guilds": [] if self.presence == "removed" else [{"id": SERVER, "unavailable": True}],
            "resume_gateway_url": self.environment["DISCORD_GATEWAY_URL"],
        }
        shard, count = identity.get("shard", (0, 1))
        self.shards[shard] = self._socket
        if "shard" in identity:
            ready["shard"] = identity["shard"]
        if (int(SERVER) >> 22) % count != shard:
            ready["guilds"] = []
        await self.dispatch("READY", ready)
        if self.presence == "available" and ready["guilds"]:
            await self.send_server(unavailable=False)

    async def send_server(self, **fields):
        """Discord leaves `unavailable` out when the bot has just been added."""
        server = {
            **fields,
            "id": SERVER,
            "name": "A server",
            "preferred_locale": self.locale,
            "owner_id": self.server_owner,
            "roles": self._roles(),
            "channels": [channel for channel in self._channels.values() if channel["type"] in (TEXT, FORUM)],
            "members": [{**self._member(BOT_ROLE), "user": self.user("confidant")}],
        }
        await self.dispatch("GUILD_CREATE", server)
