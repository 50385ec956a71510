"""Slack's messages in the core's terms, and the answers to the core's questions about Slack."""

import asyncio
import logging
import re
from collections.abc import Collection
from datetime import UTC, datetime

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import markup, rendering
from adapters.slack.api import FAILURES, LOOKUP_SECONDS, Payload, describe
from adapters.slack.people import Actor, People
from adapters.slack.places import Places
from adapters.slack.prefix import Prefix
from adapters.slack.streaming import post_message
from adapters.slack.workspace import Workspace
from bot.events import Edit, Message, Quoted, Reply, Shortcut
from memory.records import Access, Person, Place

log = logging.getLogger(__name__)

HUMAN_SUBTYPES = (None, "thread_broadcast", "file_share", "me_message")
SLACKBOT = "USLACKBOT"
# Further mentions stay ids, so that one message cannot use up the rate limit.
NAMED_MENTIONS = 20
_TAKES_IDS = re.compile(r"/confidant\s+(?:erase|limits)\s", re.IGNORECASE)


def said_at(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def thread_of(message: Payload) -> str:
    """Empty for a message at the top level, even if it has replies."""
    return "" if message.get("thread_ts") in (None, message.get("ts")) else str(message["thread_ts"])


class Reader:
    """Implements `bot.events.Platform`."""

    def __init__(
        self, client: AsyncWebClient, workspace: Workspace, people: People, places: Places, prefix: Prefix
    ) -> None:
        self._prefix = prefix
        self._client = client
        self._workspace = workspace
        self._people = people
        self._places = places

    def is_human(self, event: Payload) -> bool:
        return (
            event.get("subtype") in HUMAN_SUBTYPES
            and not event.get("bot_id")
            and event.get("user") not in (None, "", SLACKBOT, self._workspace.bot_user)
        )

    async def message(self, event: Payload, *, shared: bool) -> Message:
        bot, ts, text = self._workspace.bot_user, event["ts"], event.get("text") or ""
        thread = thread_of(event)
        actor = await self._author(event)
        place = await self._places.of_message(actor, event, thread=thread, shared=shared)
        addressed = (
            place.is_direct
            or event["type"] == "app_mention"
            or bot in markup.mentioned(text)
            or event.get("parent_user_id") == bot
        )
        words = markup.without_mention(text, bot)
        return Message(
            person=actor.person,
            place=place,
            id=ts,
            at=said_at(ts),
            admin=actor.admin,
            text=await (self.line(words) if addressed else self.text(words)),
            addressed=addressed,
            link=self._workspace.link(event["channel"], ts, thread),
        )

    async def shortcut(self, body: Payload, actor: Actor, place: Place, envelope: str | None) -> Shortcut:
        message, ours = body["message"], self._workspace
        return Shortcut(
            person=actor.person,
            place=place,
            id=envelope,
            admin=actor.admin,
            name=body["callback_id"],
            message_id=message["ts"],
            author=(await self._author(message)).person if self.is_human(message) else None,
            text=await self.text(markup.without_mention(message.get("text") or "", ours.bot_user)),
            said_at=said_at(message["ts"]),
            link=ours.link(body["channel"]["id"], message["ts"], place.thread),
        )

    def is_edit(self, event: Payload) -> bool:
        """Whether a person changed the text. Slack also reports previews and new replies as changes."""
        new, old = event["message"], event.get("previous_message")
        return self.is_human(new) and (new.get("text") != old.get("text") if old else "edited" in new)

    async def edit(self, event: Payload, *, shared: bool) -> Edit:
        changed = (event.get("previous_message") or {}) | event["message"]
        where = {"type": "message", "channel": event["channel"], "channel_type": event.get("channel_type")}
        new = await self.message(changed | where, shared=shared)
        at = said_at((event["message"].get("edited") or event)["ts"])
        return Edit(person=new.person, place=new.place, id=new.id, at=at, admin=new.admin, text=new.text)

    async def place_of_deletion(self, event: Payload) -> Place | None:
        """None for a DM whose person cannot be found. A channel needs no lookup, so none can fail."""
        channel, kind, old = event["channel"], event.get("channel_type"), event.get("previous_message") or {}
        if kind == "im" and self.is_human(old):
            return Place.direct((await self._author(old)).person)
        if kind in ("im", None) and (user := await self._places.partner(channel)):
            return Place.direct((await self._people.actor(user, None)).person)
        return None if kind == "im" else self._places.bare(channel)

    async def line(self, text: str) -> str:
        """Text that may be a command. Those that name a person or a channel need its id."""
        text = self._prefix.stripped(text)
        return markup.readable(text, {}, keep_ids=True) if _TAKES_IDS.match(text) else await self.text(text)

    async def text(self, text: str) -> str:
        users = markup.mentioned(text)[:NAMED_MENTIONS]
        profiles = await asyncio.gather(*map(self._people.find, users))
        names = {user: profile.name for user, profile in zip(users, profiles, strict=True) if profile}
        return markup.readable(text, names)

    async def access_of(self, place: Place) -> Access:
        if place.is_direct:
            return Access.DIRECT
        return (await self._places.current(place.channel)).access

    async def fetch(self, place: Place, message_id: str) -> Quoted | None:
        if not (channel := self._places.channel_id(place)):
            return None
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                answer = await self._client.conversations_replies(channel=channel, ts=message_id, limit=1)
        except FAILURES as error:
            log.warning("Slack did not give message %s of %s (%s).", message_id, channel, describe(error))
            return None
        found = next((each for each in answer.get("messages") or () if each.get("ts") == message_id), None)
        if found is None or found.get("subtype") == "tombstone":
            return None
        person = (await self._author(found)).person if self.is_human(found) else None
        return Quoted(person, await self.text(found.get("text") or ""), said_at(message_id))

    async def announce(self, place: Place, text: str) -> bool:
        messages = rendering.messages(self._prefix.explained(Reply(text, private=False)))
        return all([await post_message(self._client, place.channel, None, each) for each in messages])

    async def react(self, person: Person, place: Place, message_id: str) -> None:
        if not re.fullmatch(r"\d+\.\d+", message_id):  # An /ask, which has no message.
            return
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                channel = await self._places.opened(place)
                await self._client.reactions_add(channel=channel, timestamp=message_id, name="brain")
        except FAILURES as error:
            log.warning("Slack took no reaction to message %s (%s).", message_id, describe(error))

    async def belongs(self, person: Person, spaces: Collection[str], roles: Collection[str]) -> bool | None:
        """None if the lookup failed. Slack has no roles."""
        if self._workspace.spaces.isdisjoint(spaces) or person.home != self._workspace.home:
            return False
        profile = await self._people.find(person.id)
        return profile.member if profile else None

    async def _author(self, event: Payload) -> Actor:
        names = event.get("user_profile") or {}
        return await self._people.actor(
            event["user"],
            event.get("user_team") or event.get("team"),
            names.get("display_name") or names.get("real_name"),
        )
