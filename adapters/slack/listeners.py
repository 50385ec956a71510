"""What each Slack event, command and button sets going. No listener waits for anything."""

import logging
import re
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import Payload
from adapters.slack.manifest import ACCESS_EVENTS, REMOVAL_EVENTS, slash_commands
from adapters.slack.outlets import ChannelOutlet, PrivateOutlet
from adapters.slack.people import People
from adapters.slack.places import Places
from adapters.slack.reader import Reader
from adapters.slack.tasks import Tasks
from bot.core import Core
from bot.events import Command, Press
from memory.records import Access

log = logging.getLogger(__name__)

ACCESS_SUBTYPES = (
    "channel_convert_to_private",
    "channel_convert_to_public",
    "channel_join",
    "channel_leave",
    "group_join",
    "group_leave",
)


@dataclass(frozen=True, kw_only=True)
class Listeners:
    core: Core
    client: AsyncWebClient
    session: aiohttp.ClientSession
    people: People
    places: Places
    reader: Reader
    tasks: Tasks

    def register(self, app: AsyncApp) -> None:
        app.event("message")(self.on_message)
        app.event("app_mention")(self.on_message)
        app.event("user_change")(self.on_user_change)
        for name in ACCESS_EVENTS:
            app.event(name)(self.on_access_change)
        for name in REMOVAL_EVENTS:
            app.event(name)(self.on_removal)
        for name in slash_commands():
            app.command(name)(self.on_command)
        app.action(re.compile(""))(self.on_button)

    async def on_message(self, body: Payload, event: Payload) -> None:
        if event.get("subtype") in ACCESS_SUBTYPES:
            self._recheck(event["channel"])
        elif self.reader.is_human(event):
            shared = bool(body.get("is_ext_shared_channel"))
            self.tasks.start_in_line(event["channel"], partial(self._hand_over, event, shared=shared))

    async def on_access_change(self, event: Payload) -> None:
        self._recheck(event["channel"], shared=event["type"] == "channel_shared")

    async def on_user_change(self, event: Payload) -> None:
        if self.people.update(event["user"]):
            for channel in self.places.known():
                self._recheck(channel)

    async def on_removal(self, event: Payload) -> None:
        if event["type"] == "app_uninstalled" or (event.get("tokens") or {}).get("bot"):
            log.error("Slack revoked SLACK_BOT_TOKEN: install the app again, set the new token and restart.")

    async def on_command(self, ack: AsyncAck, body: Payload, context: AsyncBoltContext) -> None:
        await ack()
        self.tasks.start(self._command(body, context.get("envelope_id")))

    async def on_button(self, ack: AsyncAck, body: Payload, context: AsyncBoltContext) -> None:
        await ack()
        self.tasks.start(self._press(body, context.get("envelope_id")))

    async def _hand_over(self, event: Payload, *, shared: bool) -> None:
        message = await self.reader.message(event, shared=shared)
        thread = message.place.thread or (None if message.place.is_direct else message.id)
        # Not awaited: the channel's other threads must not wait for this answer.
        self.tasks.start(self.core.converse(message, ChannelOutlet(self.client, event["channel"], thread)))

    def _recheck(self, channel: str, *, shared: bool = False) -> None:
        async def tell_core() -> None:
            place = await self.places.current(channel)
            if shared:
                place = replace(place, access=Access.EXTERNAL)
            if place.access is not Access.UNKNOWN:
                await self.core.place_changed(place)

        self.places.forget(channel)
        self.tasks.start_in_line(channel, tell_core)

    async def _command(self, body: Payload, envelope: str | None) -> None:
        user, channel = body["user_id"], body.get("channel_id") or ""
        actor = await self.people.actor(user, body.get("team_id"), body.get("user_name"))
        words = await self.reader.text(body.get("text") or "")
        command = Command(
            person=actor.person,
            place=await self.places.of_actor(actor, channel),
            id=envelope,
            admin=actor.admin,
            text=f"{body['command']} {words}".strip(),
        )
        if reply := await self.core.command(command):
            await self._private_outlet(body, channel, user).post(reply)

    async def _press(self, body: Payload, envelope: str | None) -> None:
        user, action, container = body["user"], body["actions"][0], body.get("container") or {}
        channel = (body.get("channel") or {}).get("id") or container.get("channel_id") or ""
        actor = await self.people.actor(user["id"], user.get("team_id"), user.get("name"))
        press = Press(
            person=actor.person,
            place=await self.places.of_actor(actor, channel),
            id=envelope,
            admin=actor.admin,
            button=action.get("value") or action["action_id"],
        )
        if reply := await self.core.press(press):
            outlet = self._private_outlet(body, channel, user["id"])
            # In place of a public message, the answer would be public too.
            await replace(outlet, replace=bool(container.get("is_ephemeral"))).post(reply)

    def _private_outlet(self, body: Payload, channel: str, user: str) -> PrivateOutlet:
        return PrivateOutlet(
            client=self.client,
            session=self.session,
            response_url=body.get("response_url"),
            channel=channel,
            user=user,
        )
