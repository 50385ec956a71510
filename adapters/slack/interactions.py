"""Commands, buttons and forms: each is acknowledged at once, and answered to that person alone."""

import re
from dataclasses import dataclass

import aiohttp
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import forms
from adapters.slack.api import Payload
from adapters.slack.files import Downloads
from adapters.slack.forms import Origin
from adapters.slack.manifest import slash_commands
from adapters.slack.outlets import PrivateOutlet
from adapters.slack.people import People
from adapters.slack.places import Places
from adapters.slack.reader import Reader
from adapters.slack.tasks import Tasks
from bot.core import Core
from bot.events import Command, Press, Reply


@dataclass(frozen=True, kw_only=True)
class Interactions:
    core: Core
    client: AsyncWebClient
    session: aiohttp.ClientSession
    downloads: Downloads
    people: People
    places: Places
    reader: Reader
    tasks: Tasks

    def register(self, app: AsyncApp) -> None:
        for name in slash_commands():
            app.command(name)(self.on_command)
        app.action(re.compile(""))(self.on_button)
        app.view_submission(re.compile(""))(self.on_form)

    async def on_command(self, ack: AsyncAck, body: Payload, context: AsyncBoltContext) -> None:
        await ack()
        self.tasks.start(self._command(body, context.get("envelope_id")))

    async def on_button(self, ack: AsyncAck, body: Payload, context: AsyncBoltContext) -> None:
        await ack()
        self.tasks.start(self._press(body, context.get("envelope_id")))

    async def on_form(self, ack: AsyncAck, body: Payload, context: AsyncBoltContext) -> None:
        await ack()
        self.tasks.start(self._submit(body, context.get("envelope_id")))

    async def _command(self, body: Payload, envelope: str | None) -> None:
        user, origin = body["user_id"], Origin(body.get("channel_id") or "", body.get("response_url"))
        actor = await self.people.actor(user, body.get("team_id"), body.get("user_name"))
        words = await self.reader.text(body.get("text") or "")
        command = Command(
            person=actor.person,
            place=await self.places.of_actor(actor, origin.channel),
            id=envelope,
            admin=actor.admin,
            text=f"{body['command']} {words}".strip(),
        )
        if reply := await self.core.command(command):
            await self._answer(reply, user, origin, trigger=body.get("trigger_id"))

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
            origin = Origin(channel, body.get("response_url"))
            # In place of a message that others can see, they would see the answer too.
            replace = bool(container.get("is_ephemeral")) or press.place.is_direct
            await self._answer(reply, user["id"], origin, trigger=body.get("trigger_id"), replace=replace)

    async def _submit(self, body: Payload, envelope: str | None) -> None:
        user, sent = body["user"], forms.submission(body["view"])
        actor = await self.people.actor(user["id"], user.get("team_id"), user.get("name"))
        press = Press(
            person=actor.person,
            place=await self.places.of_actor(actor, sent.origin.channel),
            id=envelope,
            admin=actor.admin,
            button=sent.form_id,
            text=sent.text,
            attachments=[self.downloads.attachment(file) for file in sent.files],
        )
        if reply := await self.core.press(press):
            # No trigger: a form sent empty gets an explanation, not the same form again.
            await self._answer(reply, user["id"], sent.origin)

    async def _answer(
        self, reply: Reply, user: str, origin: Origin, *, trigger: str | None = None, replace: bool = False
    ) -> None:
        if reply.form and await forms.open_form(self.client, trigger, reply.form, origin):
            reply, replace = Reply("", notices=reply.notices), False
        await PrivateOutlet(
            client=self.client,
            session=self.session,
            response_url=origin.response_url,
            channel=origin.channel,
            user=user,
            replace=replace,
        ).post(reply)
