"""A model that keeps time, and platforms that note when an answer shows. They share the bot's cores."""

import asyncio
import json
import time
import zlib
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from memory.records import Person
from tests.standins.discord import BOT, NOTICE, DiscordStandIn, respond
from tests.standins.model import chunk
from tests.standins.slack import BOT as SLACK_BOT
from tests.standins.slack import Post, SlackStandIn

FIRST_TOKEN_SECONDS = 0.5
MODEL_SECONDS = 1.0
PIECES = (
    "That sounds ",
    "like quite a day. ",
    "I remember you ",
    "mentioning something ",
    "like it before, ",
    "and it went well then. ",
    "Tell me how ",
    "it turns out, ",
    "and I will keep ",
    "it in mind.",
)
ANSWER = "".join(PIECES)
SUMMARY = "They talked about things they had bought, sold and repaired, and the trips that it took."
FACT_EVERY = 5  # Messages.
DISCORD_EPOCH = 1_420_070_400_000


class TimedModel:
    """Streams one answer from `FIRST_TOKEN_SECONDS` to `MODEL_SECONDS`. A background call takes as long."""

    def __init__(self) -> None:
        self.last_prompt = b""
        frames = [f"data: {json.dumps(chunk({'content': piece}))}\n\n" for piece in PIECES]
        frames[-1] += f"data: {json.dumps(chunk({}, 'stop'))}\n\ndata: [DONE]\n\n"
        self._frames = [frame.encode() for frame in frames]

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.environment = {
            "CONFIDANT_MODEL": "stand-in",
            "OPENAI_API_KEY": "stand-in",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1",
        }
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        began = time.perf_counter()
        body = await request.json()
        if not body.get("stream"):
            message = {"role": "assistant", "content": _background_answer(body["messages"])}
            await asyncio.sleep(MODEL_SECONDS)
            return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        self.last_prompt = await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        gap = (MODEL_SECONDS - FIRST_TOKEN_SECONDS) / (len(self._frames) - 1)
        for number, frame in enumerate(self._frames):
            await asyncio.sleep(began + FIRST_TOKEN_SECONDS + number * gap - time.perf_counter())
            await response.write(frame)
        return response


def _background_answer(prompt: list[dict[str, str]]) -> str:
    if '"facts"' not in prompt[0]["content"]:
        return SUMMARY
    quotes = [message["text"].partition(".")[0] for message in json.loads(prompt[-1]["content"])["messages"]]
    facts = [
        {"quote": quote, "text": quote[2].upper() + quote[3:], "kind": "event", "topic": "belongings"}
        for quote in quotes
        if quote.startswith("I ") and zlib.crc32(quote.encode()) % FACT_EVERY == 0
    ]
    return json.dumps({"facts": facts})


@dataclass
class Exchange:
    """One message, and the seconds from its event until the model's words showed."""

    first_words: float | None = None
    whole: float | None = None
    refusal: str | None = None  # What the bot said in place of the model's answer.
    began: float = field(default_factory=time.perf_counter)
    _over: asyncio.Event = field(default_factory=asyncio.Event)

    def show(self, text: str) -> None:
        if NOTICE in text or self._over.is_set():
            return
        seconds = time.perf_counter() - self.began
        if not ANSWER.startswith(text):
            self.refusal = text
            self._over.set()
            return
        self.first_words = self.first_words or seconds
        if text == ANSWER:
            self.whole = seconds
            self._over.set()

    async def outcome(self, patience: float) -> Self:
        try:
            await asyncio.wait_for(self._over.wait(), patience)
        except TimeoutError:
            self._over.set()
        return self


class TimedDiscord(DiscordStandIn):
    """The tests' Discord, less its checks and everything that it keeps for each message."""

    def __init__(self) -> None:
        self._last_id = 0
        self._exchanges: dict[str, Exchange] = {}
        super().__init__()

    async def ask(self, person: Person, text: str, channel: str | None = None) -> Exchange:
        """Send a mention in `channel`, or else a DM. A channel holds one exchange at a time."""
        if person.id not in self._users:
            self._users[person.id] = {**self._new_user(person.name), "id": person.id}
        message = self._new_message(self._users[person.id], channel or self.dm(person.id), text)
        message.update(mention_roles=[], mention_everyone=False)
        if channel:
            message.update(content=f"<@{BOT}> {text}", mentions=[self.user("confidant")])
        exchange = self._exchanges[message["channel_id"]] = Exchange()
        await self.dispatch("MESSAGE_CREATE", message)
        return exchange

    @web.middleware
    async def _gatekeeper(self, request: web.Request, handler: Any) -> web.StreamResponse:
        return await handler(request)

    async def _post(self, request: web.Request) -> web.Response:
        return await self._show(request, "MESSAGE_CREATE")

    async def _edit_post(self, request: web.Request) -> web.Response:
        edit = {"id": request.match_info["message"], "edited_timestamp": self._now()}
        return await self._show(request, "MESSAGE_UPDATE", **edit)

    async def _react(self, request: web.Request) -> web.Response:
        return web.Response(status=204)

    async def _show(self, request: web.Request, event: str, **fields: str) -> web.Response:
        channel, body = request.match_info["channel"], await request.json()
        self._exchanges[channel].show(body["content"])
        message = self._bot_message(channel, body | fields)
        await self.dispatch(event, message)  # Discord tells a bot of its own posts too.
        return respond(message)

    def _new_message(self, author: dict[str, Any], channel: str, content: str) -> dict[str, Any]:
        return self._messages.pop(super()._new_message(author, channel, content)["id"])

    def _new_id(self, at: object = None) -> str:
        """Return an id that encodes the current time, since a bot reads a message's time from it."""
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - DISCORD_EPOCH) << 22)
        return str(self._last_id)


class TimedSlack(SlackStandIn):
    """The tests' Slack with all its checks, so only for one exchange at a time."""

    async def ask(self, person: Person, text: str, channel: str | None = None) -> Exchange:
        """Send a DM, or a mention as both `message` and `app_mention`."""
        self._exchange = Exchange()
        await self.say(
            person.id, channel or self.dm(person.id), f"<@{SLACK_BOT}> {text}" if channel else text
        )
        return self._exchange

    def _record(self, post: Post) -> dict[str, str]:
        self._exchange.show(post.text)
        return super()._record(post)
