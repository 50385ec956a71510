"""A loopback Discord: the REST routes and gateway frames that a bot needs, with Discord's limits."""

import asyncio
import itertools
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import WSMsgType, web

TOKEN = "stand-in.discord.token"
BOT, SERVER, BOT_ROLE, OWNER = (str(10**17 + n) for n in range(1, 5))
VIEW, MANAGE_SERVER, MESSAGE_CONTENT = 1 << 10, 1 << 5, 1 << 15
SUPPRESS_EMBEDS, EPHEMERAL = 4, 64
TEXT, DM, GROUP_DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 3, 11, 12, 15
NOTICE = "/memory pause stops me"
PATIENCE = 60  # Only ever spent by a test that is failing.


def deny(target, *, member=False):
    return {"id": target, "type": int(member), "allow": "0", "deny": str(VIEW)}


def respond(body, status=200):
    # discord.py parses a body only if its type has no charset.
    return web.Response(body=json.dumps(body).encode(), status=status, content_type="application/json")


def refuse(status, code):
    return respond({"message": "Refused by the stand-in", "code": code}, status)


def breaks_limits(body):
    content = body.get("content") or ""
    rows = [row["components"] for row in body.get("components") or []]
    buttons = [button for row in rows for button in row]
    return (
        not content.strip()
        or len(content.encode("utf-16-le")) > 2 * 2000
        or len(rows) > 5
        or any(len(row) > 5 for row in rows)
        or any(len(button["custom_id"]) > 100 or len(button["label"]) > 80 for button in buttons)
        or len({button["custom_id"] for button in buttons}) < len(buttons)
    )


def breaks_modal_limits(modal):
    fields = [label["component"] for label in modal["components"]]
    return (
        not 1 <= len(fields) <= 5
        or len(modal["custom_id"]) > 100
        or any(len(text) > 45 for text in [modal["title"], *(row["label"] for row in modal["components"])])
        or any(not len(one.get("value", "")) <= one.get("max_length", 4000) <= 4000 for one in fields)
    )


def breaks_command_limits(command):
    options = command.get("options", [])
    required = [option.get("required", False) for option in options]
    return (
        not 1 <= len(command["name"]) <= 32
        or command["name"] != command["name"].lower()
        or not 1 <= len(command["description"]) <= 100
        or len(options) > 25
        or required != sorted(required, reverse=True)
        or any(map(breaks_command_limits, options))
    )


@dataclass
class Interaction:
    """A command or a press, and what the bot made of it."""

    payload: dict
    callback: dict | None = None
    messages: list = field(default_factory=list)

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages)

    @property
    def private(self):
        return all(message["flags"] & EPHEMERAL for message in self.messages)

    @property
    def modal(self):
        return self.callback["data"] if self.callback and self.callback["type"] == 9 else None

    @property
    def files(self):
        return {name: data for message in self.messages for name, data in message.get("uploads", {}).items()}

    @property
    def with_buttons(self):
        return next((message for message in self.messages if message["components"]), self.messages[-1])

    @property
    def buttons(self):
        rows = self.with_buttons["components"]
        return {button["label"]: button["custom_id"] for row in rows for button in row["components"]}


class DiscordStandIn:
    """One server, whose members are made up as tests name them. Use it with `async with`."""

    def __init__(self):
        self.forbidden_intents = 0
        self.refusals = {}  # A handler's name, and the HTTP status to give in its place.
        self.allows_replies = True
        self.calls = []  # The name of each REST handler called.
        self.posts = []  # The bot's ordinary messages.
        self.commands = []
        self.presence = "available"  # Or "unavailable" or "removed": the server, as a new session finds it.
        self.downloads = {}  # A file's id, and its bytes or a handler that answers in their place.
        self.takes_uploads = True
        self.intents = None
        self.sessions = 0
        self._ids = itertools.count((int(datetime.now(UTC).timestamp() * 1000) - 1420070400000) << 22)
        self._sequence = 0
        self._socket = None
        self._changed = asyncio.Event()
        self._users = {"confidant": {**self._new_user("confidant"), "id": BOT, "bot": True}}
        self._channels, self._dms, self._messages, self._interactions = {}, {}, {}, {}
        self._everyone = VIEW
        self.general = self._new_channel("general")
        self.random = self._new_channel("random")
        self.staff = self._new_channel("staff", permission_overwrites=[deny(SERVER)])
        self.forum = self._new_channel("forum", type=FORUM)

    async def __aenter__(self):
        app = web.Application(middlewares=[self._gatekeeper], client_max_size=10 << 20)
        api = "/api/v10"
        app.add_routes(
            [
                web.get("/gateway", self._gateway),
                web.get("/gateway/", self._gateway),
                web.get("/attachments/{file}", self._download),
                web.get(api + "/users/@me", self._me),
                web.post(api + "/users/@me/channels", self._open_dm),
                web.get(api + "/oauth2/applications/@me", self._application),
                web.put(api + "/applications/{app}/commands", self._register),
                web.get(api + "/channels/{channel}", self._read_channel),
                web.post(api + "/channels/{channel}/typing", self._typing),
                web.post(api + "/channels/{channel}/messages", self._post),
                web.get(api + "/channels/{channel}/messages/{message}", self._read_message),
                web.post(api + "/interactions/{id}/{token}/callback", self._callback),
                web.patch(api + "/webhooks/{app}/{token}/messages/@original", self._edit_original),
                web.post(api + "/webhooks/{app}/{token}", self._follow_up),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.environment = {
            "DISCORD_TOKEN": TOKEN,
            "DISCORD_API_URL": f"http://{host}{api}",
            "DISCORD_GATEWAY_URL": f"ws://{host}/gateway",
        }
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    # What tests do.

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                self._changed.clear()
                await self._changed.wait()
        return result

    async def connected(self, sessions=1):
        await self.until(lambda: self.sessions >= sessions)

    async def hang_up(self, code):
        await self._socket.close(code=code)

    async def dispatch(self, event, data):
        self._sequence += 1
        await self._socket.send_json({"op": 0, "t": event, "s": self._sequence, "d": data})

    def user(self, name):
        if name not in self._users:
            self._users[name] = self._new_user(name)
        return self._users[name]

    def dm(self, name):
        if name not in self._dms:
            self._dms[name] = self._new_private_channel(DM, name)
        return self._dms[name]

    def group_dm(self, *names):
        return self._new_private_channel(GROUP_DM, *names)

    async def thread(self, parent, *, private=False, announced=True):
        metadata = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": self._now()}
        thread = self._new_channel(
            "a thread",
            type=PRIVATE_THREAD if private else PUBLIC_THREAD,
            parent_id=parent,
            owner_id=OWNER,
            message_count=0,
            member_count=1,
            thread_metadata=metadata,
        )
        if announced:
            await self.dispatch("THREAD_CREATE", self._channels[thread])
        return thread

    async def set_overwrites(self, channel, *overwrites):
        self._channels[channel]["permission_overwrites"] = list(overwrites)
        await self.dispatch("CHANNEL_UPDATE", self._channels[channel])

    async def set_everyone(self, permissions):
        self._everyone = permissions
        await self.dispatch("GUILD_ROLE_UPDATE", {"guild_id": SERVER, "role": self._roles()[0]})

    def write(self, name, channel, text, *, reply_to=None, **fields):
        """A message that Discord holds and the bot has not been sent."""
        message = self._new_message(self.user(name), channel, text)
        message["mentions"] = [user for user in self._users.values() if f"<@{user['id']}>" in text]
        message["mention_roles"] = [BOT_ROLE] if f"<@&{BOT_ROLE}>" in text else []
        message["mention_everyone"] = "@everyone" in text
        if reply_to:
            reference = {"message_id": reply_to["id"], "channel_id": reply_to["channel_id"]}
            message.update(type=19, message_reference=reference, referenced_message=reply_to)
        message.update(fields)
        return message

    async def deliver(self, message, event="MESSAGE_CREATE"):
        mentioned = any(user["id"] == BOT for user in message["mentions"])
        readable = self.intents & MESSAGE_CONTENT or "guild_id" not in message or mentioned
        await self.dispatch(event, message if readable else {**message, "content": ""})
        return message

    async def edit(self, message, text):
        mentions = [user for user in self._users.values() if f"<@{user['id']}>" in text]
        edited = {**message, "content": text, "mentions": mentions, "edited_timestamp": self._now()}
        await self.deliver(edited, "MESSAGE_UPDATE")

    async def delete(self, *messages):
        where = {key: messages[0][key] for key in ("channel_id", "guild_id") if key in messages[0]}
        ids = [self._messages.pop(message["id"])["id"] for message in messages]
        if len(ids) == 1:
            await self.dispatch("MESSAGE_DELETE", {**where, "id": ids[0]})
        else:
            await self.dispatch("MESSAGE_DELETE_BULK", {**where, "ids": ids})

    async def delete_channel(self, channel):
        gone = self._channels.pop(channel)
        await self.dispatch("THREAD_DELETE" if "thread_metadata" in gone else "CHANNEL_DELETE", gone)

    def attachment(self, data, **fields):
        file = self._new_id()
        self.downloads[file] = data
        url = self.environment["DISCORD_API_URL"].replace("/api/v10", f"/attachments/{file}")
        size = 1 if callable(data) else len(data)
        return {"id": file, "filename": "facts.txt", "size": size, "url": url, "proxy_url": url, **fields}

    async def say(self, name, channel, text, **fields):
        return await self.deliver(self.write(name, channel, text, **fields))

    async def answer_to(self, message):
        """Deliver a message, and return the bot's next post that is not a first-contact notice."""
        before = len(self.posts)
        await self.deliver(message)
        return await self.until(
            lambda: next((post for post in self.posts[before:] if NOTICE not in post["content"]), None)
        )

    async def direct(self, name, text):
        return await self.answer_to(self.write(name, self.dm(name), text))

    async def mention(self, name, channel, text, **fields):
        return await self.answer_to(self.write(name, channel, f"<@{BOT}> {text}", **fields))

    async def slash(self, name, channel, command, *values, file=None, **fields):
        """Run a command as registered, giving `values` to its options in order."""
        first, _, second = command.partition(" ")
        declared = next(entry for entry in self.commands if entry["name"] == first)
        if second:
            declared = next(entry for entry in declared["options"] if entry["name"] == second)
        options = [
            {"name": option["name"], "type": option["type"], "value": value}
            for option, value in zip(declared["options"], values, strict=False)
        ]
        if file:
            [option] = (option for option in declared["options"] if option["type"] == 11)
            options.append({"name": option["name"], "type": 11, "value": file["id"]})
        if second:
            options = [{"name": second, "type": 1, "options": options}]
        data = {"id": self._new_id(), "name": first, "type": 1, "options": options}
        if file:
            data["resolved"] = {"attachments": {file["id"]: file}}
        return await self._interact(name, channel, type=2, data=data, **fields)

    async def press(self, name, shown, label, *, public=False):
        message = {**shown.with_buttons, "flags": 0} if public else shown.with_buttons
        data = {"custom_id": shown.buttons[label], "component_type": 2}
        return await self._interact(name, message["channel_id"], type=3, data=data, message=message)

    async def submit(self, name, opened, text="", file=None):
        given = {4: {"value": text}, 19: {"values": [file["id"]] if file else []}}
        fields = [label["component"] for label in opened.modal["components"]]
        components = [
            {
                "type": 18,
                "component": {"type": one["type"], "custom_id": one["custom_id"], **given[one["type"]]},
            }
            for one in fields
        ]
        data = {"custom_id": opened.modal["custom_id"], "components": components}
        if file:
            data["resolved"] = {"attachments": {file["id"]: file}}
        message = opened.payload["message"]
        return await self._interact(name, message["channel_id"], type=5, data=data, message=message)

    async def _interact(self, name, channel, permissions=VIEW, **fields):
        where = self._channels[channel]
        payload = {
            "id": self._new_id(),
            "application_id": BOT,
            "token": f"interaction-token-{self._new_id()}",
            "version": 1,
            "attachment_size_limit": 10 << 20,
            "channel": where,
            "channel_id": channel,
            "context": {DM: 1, GROUP_DM: 2}.get(where["type"], 0),
            **fields,
        }
        if "guild_id" in where:
            member = {**self._member(), "user": self.user(name), "permissions": str(permissions)}
            payload.update(guild_id=SERVER, member=member)
        else:
            payload["user"] = self.user(name)
        interaction = self._interactions[payload["token"]] = Interaction(payload)
        await self.dispatch("INTERACTION_CREATE", payload)
        await self.until(lambda: interaction.messages or interaction.modal)
        return interaction

    # Discord's objects.

    def _new_id(self):
        return str(next(self._ids))

    def _now(self):
        return datetime.now(UTC).isoformat()

    def _new_user(self, name):
        return {"id": self._new_id(), "username": name, "discriminator": "0", "avatar": None}

    def _member(self, *roles):
        return {"roles": list(roles), "joined_at": self._now(), "flags": 0, "deaf": False, "mute": False}

    def _roles(self):
        return [
            {"id": SERVER, "name": "@everyone", "permissions": str(self._everyone)},
            {"id": BOT_ROLE, "name": "confidant", "permissions": str(VIEW), "tags": {"bot_id": BOT}},
        ]

    def _new_channel(self, name, **fields):
        channel = {"id": self._new_id(), "guild_id": SERVER, "name": name, "type": TEXT, "position": 0}
        self._channels[channel["id"]] = {**channel, "permission_overwrites": [], **fields}
        return channel["id"]

    def _new_private_channel(self, kind, *names):
        channel = {"id": self._new_id(), "type": kind, "recipients": [self.user(name) for name in names]}
        self._channels[channel["id"]] = channel
        return channel["id"]

    def _new_message(self, author, channel, content):
        message = {
            "id": self._new_id(),
            "channel_id": channel,
            "author": author,
            "content": content,
            "timestamp": self._now(),
            "type": 0,
            "flags": 0,
            "mentions": [],
            "components": [],
        }
        if "guild_id" in self._channels[channel]:
            message.update(guild_id=SERVER, member=self._member())
        self._messages[message["id"]] = message
        return message

    def _bot_message(self, channel, body):
        return {**self._new_message(self.user("confidant"), channel, ""), **body}

    # The gateway.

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
        await self.dispatch("READY", ready)
        if self.presence == "available":
            await self.send_server(unavailable=False)

    async def send_server(self, **fields):
        """Discord leaves `unavailable` out when the bot has just been added."""
        server = {
            **fields,
            "id": SERVER,
            "name": "A server",
            "owner_id": OWNER,
            "roles": self._roles(),
            "channels": [channel for channel in self._channels.values() if channel["type"] in (TEXT, FORUM)],
            "members": [{**self._member(BOT_ROLE), "user": self.user("confidant")}],
        }
        await self.dispatch("GUILD_CREATE", server)

    # REST.

    @web.middleware
    async def _gatekeeper(self, request, handler):
        name = getattr(request.match_info.handler, "__name__", "").lstrip("_")
        needs_token = name not in ("gateway", "download") and "token" not in request.match_info
        try:
            if needs_token and request.headers.get("Authorization") != f"Bot {TOKEN}":
                return refuse(401, 0)
            if name in self.refusals:
                return refuse(self.refusals[name], 50013)
            return await handler(request)
        finally:
            self.calls.append(name)
            self._changed.set()

    async def _me(self, request):
        return respond(self.user("confidant"))

    async def _application(self, request):
        application = {"id": BOT, "name": "confidant", "description": "", "icon": None, "verify_key": ""}
        flags = {"bot_public": False, "bot_require_code_grant": False}
        return respond({**application, **flags, "owner": self.user("owner")})

    async def _register(self, request):
        commands = await request.json()
        if len(commands) > 100 or any(map(breaks_command_limits, commands)):
            return refuse(400, 50035)
        self.commands = [{**command, "id": self._new_id(), "application_id": BOT} for command in commands]
        return respond(self.commands)

    async def _open_dm(self, request):
        recipient = str((await request.json())["recipient_id"])
        name = next(name for name, user in self._users.items() if user["id"] == recipient)
        return respond(self._channels[self.dm(name)])

    async def _read_channel(self, request):
        channel = self._channels.get(request.match_info["channel"])
        return respond(channel) if channel else refuse(404, 10003)

    async def _read_message(self, request):
        message = self._messages.get(request.match_info["message"])
        found = message and message["channel_id"] == request.match_info["channel"]
        return respond(message) if found else refuse(404, 10008)

    async def _download(self, request):
        data = self.downloads.get(request.match_info["file"])
        if callable(data):
            return await data(request)
        return refuse(404, 0) if data is None else web.Response(body=data)

    async def _typing(self, request):
        return web.Response(status=204)

    async def _post(self, request):
        body = await request.json()
        if breaks_limits(body):
            return refuse(400, 50035)
        if "message_reference" in body and not self.allows_replies:
            return refuse(400, 160002)
        message = self._bot_message(request.match_info["channel"], body)
        self.posts.append(message)
        # Discord tells a bot of its own posts too.
        await self.dispatch("MESSAGE_CREATE", message)
        return respond(message)

    async def _callback(self, request):
        interaction = self._interactions[request.match_info["token"]]
        if interaction.callback:
            return refuse(400, 40060)
        callback = await request.json()
        if callback["type"] == 9 and (
            interaction.payload["type"] == 5 or breaks_modal_limits(callback["data"])
        ):
            return refuse(400, 50035)
        interaction.callback = callback
        if callback["type"] == 4:
            self._answer(interaction, callback["data"])
        return respond({"interaction": {"id": interaction.payload["id"]}})

    async def _edit_original(self, request):
        interaction = self._interactions[request.match_info["token"]]
        if interaction.callback is None:
            return refuse(404, 10015)
        # Who sees the answer was fixed by the callback, or by the message that it rewrites.
        rewrites = interaction.callback["type"] == 6
        origin = interaction.payload["message"] if rewrites else interaction.callback.get("data", {})
        return self._answer(interaction, {**await request.json(), "flags": origin.get("flags", 0)})

    async def _follow_up(self, request):
        interaction = self._interactions[request.match_info["token"]]
        if request.content_type == "application/json":
            return self._answer(interaction, await request.json())
        form = dict(await request.post())
        body, uploads = json.loads(form.pop("payload_json")), {}
        for upload in form.values():
            with upload.file as file:
                uploads[upload.filename] = file.read().decode()
        if not self.takes_uploads:
            return refuse(413, 40005)
        return self._answer(interaction, {**body, "attachments": [], "uploads": uploads})

    def _answer(self, interaction, body):
        if breaks_limits(body):
            return refuse(400, 50035)
        message = self._bot_message(interaction.payload["channel_id"], body)
        interaction.messages.append(message)
        return respond(message)
