"""A Slack workspace on loopback: the Web API, Socket Mode and response URLs, with Slack's limits."""

import asyncio
import itertools
import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

BOT_TOKEN = "xoxb-stand-in"
APP_TOKEN = "xapp-stand-in"
TEAM = "T1"
BOT = "UBOT"
PATIENCE = 60


class RefusalError(Exception):
    """Answered as `{"ok": false, "error": ...}`."""


@dataclass
class Post:
    """Something that the bot sent."""

    body: dict
    channel: str
    ts: str
    only_for: str | None = None  # The user who sees it, if it is ephemeral.

    @property
    def thread(self):
        return self.body.get("thread_ts")

    @property
    def blocks(self):
        return self.body.get("blocks") or []

    @property
    def text(self):
        """What a reader sees, with the markup left in."""
        shown = [text for block in self.blocks for text in _texts(block)]
        text = "\n".join(shown) or self.body.get("markdown_text") or self.body["text"]
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

    @property
    def buttons(self):
        rows = [block["elements"] for block in self.blocks if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}


@dataclass
class SlackStandIn:
    """Use with `async with`. Fill `users` and `channels`, act as a member, and read `posts`."""

    org: str | None = None
    page_size: int = 2
    users: dict = field(default_factory=dict)
    channels: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)
    history: dict = field(default_factory=dict)  # By (channel, ts).
    posts: list = field(default_factory=list)
    calls: list = field(default_factory=list)  # (method, arguments)
    violations: list = field(default_factory=list)  # Limits that the bot broke.
    broken: dict = field(default_factory=dict)  # Method to the error that it always gives.
    fail_next: dict = field(default_factory=lambda: defaultdict(list))  # Method to its next errors.
    held: dict = field(default_factory=dict)  # Method to an asyncio.Event that it waits for.
    acks: dict = field(default_factory=dict)
    views: list = field(default_factory=list)  # The modals that were opened.
    files: dict = field(default_factory=dict)  # By id: a download's bytes, or a handler that answers for it.
    uploads: list = field(default_factory=list)  # (channel, file name, bytes)
    urls_expired: bool = False  # Whether response URLs are past their 30 minutes.
    connections: int = 0

    async def __aenter__(self):
        self._numbers = itertools.count(1)
        self._epoch = int(time.time())
        self._socket = None
        self._responders = {}
        self._uses = Counter()
        self._file_names = {}
        app = web.Application(client_max_size=16 << 20)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_post("/files/{id}", self._upload)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/socket", self._serve_socket)
        app.router.add_post("/respond/{id}", self._respond)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def environment(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"http://{self.host}/api/",
        }

    @property
    def connected(self):
        return self._socket is not None and not self._socket.closed

    def add_user(self, user, name, **fields):
        self.users[user] = {"id": user, "team_id": TEAM, "profile": {"display_name": name}, **fields}
        self.channels[self.dm(user)] = {"id": self.dm(user), "is_im": True, "user": user}

    def add_channel(self, channel, name, members, **fields):
        self.channels[channel] = {"id": channel, "name": name, **fields}
        self.members[channel] = [BOT, *members]

    @staticmethod
    def dm(user):
        return f"D{user}"

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                await asyncio.sleep(0.005)
        return result

    # What members do.

    def message(self, user, channel, text, **fields):
        """A message that is in the channel, but that the bot has not been told of."""
        info = self.channels[channel]
        kinds = {"is_im": "im", "is_mpim": "mpim", "is_private": "group"}
        event = {
            "type": "message",
            "channel": channel,
            "channel_type": next((kind for flag, kind in kinds.items() if info.get(flag)), "channel"),
            "user": user,
            "team": self.users.get(user, {}).get("team_id", TEAM),
            "text": text,
            "ts": self._ts(),
            **fields,
        }
        self.history[channel, event["ts"]] = event
        return event

    @staticmethod
    def twin(message):
        """The app_mention that comes with a message."""
        return {key: value for key, value in message.items() if key != "channel_type"} | {
            "type": "app_mention"
        }

    async def say(self, user, channel, text, **fields):
        event = self.message(user, channel, text, **fields)
        await self.event(event)
        if f"<@{BOT}>" in text and event["channel_type"] != "im":
            await self.event(self.twin(event))
        return event

    async def edit(self, message, text):
        edited = message | {"text": text, "edited": {"user": message["user"], "ts": self._ts()}}
        await self.change(message, edited)
        return edited

    async def change(self, old, new):
        self.history[old["channel"], old["ts"]] = new
        await self._about(old, subtype="message_changed", message=_nested(new))

    async def delete(self, message):
        self.history.pop((message["channel"], message["ts"]), None)
        await self._about(message, subtype="message_deleted", deleted_ts=message["ts"])

    async def _about(self, old, **fields):
        where = {"type": "message", "channel": old["channel"], "channel_type": old["channel_type"]}
        await self.event(
            where | {"hidden": True, "ts": self._ts(), "previous_message": _nested(old), **fields}
        )

    def file(self, content, **fields):
        key = f"F{next(self._numbers)}"
        self.files[key] = content
        address = f"http://{self.host}/files/{key}"
        size = len(content) if isinstance(content, bytes) else 1
        return {"id": key, "name": "facts.txt", "size": size, "url_private_download": address, **fields}

    async def submit(self, user, view, text=None, files=()):
        entered = {"plain_text_input": {"value": text}, "file_input": {"files": list(files)}}
        values = {
            block["block_id"]: {block["element"]["action_id"]: entered[block["element"]["type"]]}
            for block in view["blocks"]
        }
        payload = {
            "type": "view_submission",
            "team": {"id": TEAM},
            "user": {"id": user, "team_id": self.users[user]["team_id"]},
            "trigger_id": self._ts(),
            "view": view | {"state": {"values": values}},
        }
        await self.push("interactive", payload)

    async def event(self, event):
        channel = self.channels.get(event.get("channel"), {})
        payload = {"type": "event_callback", "team_id": TEAM, "event": event}
        await self.push("events_api", payload | {"is_ext_shared_channel": bool(channel.get("is_ext_shared"))})

    async def command(self, user, channel, line, envelope=None):
        name, _, text = line.partition(" ")
        payload = {
            "command": name,
            "text": text,
            "team_id": TEAM,
            "user_id": user,
            "channel_id": channel,
            "trigger_id": self._ts(),
            "response_url": self._response_url(user, channel),
        }
        await self.push("slash_commands", payload, envelope)

    async def press(self, user, post, label):
        button = post.buttons[label]
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": user, "team_id": self.users[user]["team_id"]},
            "channel": {"id": post.channel},
            "container": {"type": "message", "message_ts": post.ts, "is_ephemeral": bool(post.only_for)},
            "trigger_id": self._ts(),
            "actions": [button | {"block_id": "b", "action_ts": self._ts()}],
            "response_url": self._response_url(user, post.channel, original=post),
        }
        await self.push("interactive", payload)

    async def push(self, kind, payload, envelope=None):
        """Send an envelope, and wait for its acknowledgement."""
        envelope = envelope or f"envelope-{next(self._numbers)}"
        self.acks.pop(envelope, None)
        await self.until(lambda: self.connected)
        await self._socket.send_json({"type": kind, "envelope_id": envelope, "payload": payload})
        await self.until(lambda: envelope in self.acks)

    async def ask_to_reconnect(self):
        before = self.connections
        await self._socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
        await self.until(lambda: self.connections > before)

    # What the bot calls.

    async def _serve_socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self._socket = socket
        self.connections += 1
        async for frame in socket:
            if frame.type is WSMsgType.TEXT:
                ack = frame.json()
                self.acks[ack["envelope_id"]] = ack.get("payload")
        return socket

    async def _api(self, request):
        method = request.match_info["method"]
        sent = await request.json() if request.content_type == "application/json" else await request.post()
        arguments = {**request.query, **sent}
        self.calls.append((method, arguments))
        if method in self.held:
            await self.held[method].wait()
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        try:
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise RefusalError("invalid_auth")
            if error := self.fail_next[method].pop(0) if self.fail_next[method] else self.broken.get(method):
                raise RefusalError(error)
            if not (answer := getattr(self, f"_api_{method.replace('.', '_').lower()}", None)):
                raise RefusalError("unknown_method")
            return web.json_response({"ok": True, **answer(arguments)})
        except RefusalError as refusal:
            body = {"ok": False, "error": str(refusal)}
            if body["error"] == "ratelimited":
                return web.json_response(body, status=429, headers={"Retry-After": "0"})
            return web.json_response(body)

    def _api_auth_test(self, _):
        identity = {"team_id": TEAM, "user_id": BOT, "bot_id": "B1", "url": "https://acme.slack.example/"}
        return identity | ({"enterprise_id": self.org} if self.org else {})

    def _api_apps_connections_open(self, _):
        return {"url": f"ws://{self.host}/socket?ticket=stand-in-ticket"}

    def _api_users_info(self, arguments):
        return {"user": _find(self.users, arguments["user"], "user_not_found")}

    def _api_users_list(self, arguments):
        return self._page(list(self.users.values()), arguments)

    def _api_conversations_info(self, arguments):
        return {"channel": _find(self.channels, arguments["channel"], "channel_not_found")}

    def _api_conversations_members(self, arguments):
        return self._page(_find(self.members, arguments["channel"], "channel_not_found"), arguments)

    def _api_conversations_replies(self, arguments):
        return {
            "messages": [_find(self.history, (arguments["channel"], arguments["ts"]), "thread_not_found")]
        }

    def _api_chat_postmessage(self, arguments):
        _find(self.channels, arguments["channel"], "channel_not_found")
        post = self._accept(arguments, arguments["channel"])
        self.history[post.channel, post.ts] = {"ts": post.ts, "user": BOT, "bot_id": "B1", "text": post.text}
        return {"channel": post.channel, "ts": post.ts}

    def _api_chat_postephemeral(self, arguments):
        _find(self.channels, arguments["channel"], "channel_not_found")
        return {"message_ts": self._accept(arguments, arguments["channel"], arguments["user"]).ts}

    def _api_views_open(self, arguments):
        self.views.append(arguments["view"])
        return {}

    def _api_conversations_open(self, arguments):
        return {"channel": _find(self.channels, self.dm(arguments["users"]), "user_not_found")}

    def _api_files_getuploadurlexternal(self, arguments):
        file = self.file(b"")
        self._file_names[file["id"]] = arguments["filename"]
        return {"file_id": file["id"], "upload_url": file["url_private_download"]}

    def _api_files_completeuploadexternal(self, arguments):
        files = json.loads(arguments["files"])
        for file in files:
            self.uploads.append(
                (arguments["channel_id"], self._file_names[file["id"]], self.files[file["id"]])
            )
        return {"files": files}

    async def _upload(self, request):
        self.files[request.match_info["id"]] = await request.read()
        return web.Response(text="OK")

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        content = self.files[request.match_info["id"]]
        return web.Response(body=content) if isinstance(content, bytes) else await content(request)

    async def _respond(self, request):
        if self.urls_expired:
            return web.Response(status=404, text="expired_url")
        key, body = request.match_info["id"], await request.json()
        user, channel, original = self._responders[key]
        self._uses[key] += 1
        if self._uses[key] > 5:
            self.violations.append("used_url")
            return web.Response(status=404, text="used_url")
        if original and body.get("replace_original", True):
            only_for = original.only_for
        else:
            only_for = None if body.get("response_type") == "in_channel" else user
        try:
            self._accept(body, channel, only_for)
        except RefusalError as refusal:
            return web.Response(status=400, text=str(refusal))
        return web.Response(text="ok")

    def _accept(self, body, channel, only_for=None):
        if isinstance(body.get("blocks"), str):
            body = body | {"blocks": json.loads(body["blocks"])}
        if error := broken_limit(body):
            self.violations.append(error)
            raise RefusalError(error)
        self.posts.append(Post(body, channel, self._ts(), only_for))
        return self.posts[-1]

    def _page(self, members, arguments):
        start = int(arguments.get("cursor") or 0)
        end = start + self.page_size
        cursor = str(end) if end < len(members) else ""
        return {"members": members[start:end], "response_metadata": {"next_cursor": cursor}}

    def _response_url(self, user, channel, original=None):
        key = str(next(self._numbers))
        self._responders[key] = (user, channel, original)
        return f"http://{self.host}/respond/{key}"

    def _ts(self):
        return f"{self._epoch}.{next(self._numbers):06}"


def broken_limit(body):
    """The error that Slack gives this message, if any. Text is held to chat.update's limit."""
    text, markdown, blocks = body.get("text") or "", body.get("markdown_text") or "", body.get("blocks") or []
    if markdown and (text or blocks):
        return "markdown_text_conflict"
    if not (text.strip() or markdown.strip() or blocks):
        return "no_text"
    if len(text) > 4000 or len(markdown) > 12_000:
        return "msg_too_long"
    if len(blocks) > 50 or not all(map(_is_valid, blocks)):
        return "invalid_blocks"
    return None


def _is_valid(block):
    if block["type"] == "actions":
        buttons = block["elements"]
        distinct = {button["action_id"] for button in buttons}
        return 0 < len(distinct) == len(buttons) <= 25 and all(
            0 < len(button["text"]["text"]) <= 75 and len(button["action_id"]) <= 255 for button in buttons
        )
    limit = {"markdown": 12_000, "header": 150}.get(block["type"], 3000)
    return 0 < len(_texts(block)) <= 10 and all(0 < len(text) <= limit for text in _texts(block))


def _texts(block):
    match block["type"]:
        case "markdown":
            return [block["text"]]
        case "section" | "header":
            return [block["text"]["text"]]
        case "context":
            return [element["text"] for element in block["elements"]]
    return []


def _nested(message):
    """A message inside another event does not name its channel."""
    return {key: value for key, value in message.items() if key not in ("channel", "channel_type")}


def _find(table, key, error):
    if key not in table:
        raise RefusalError(error)
    return table[key]
