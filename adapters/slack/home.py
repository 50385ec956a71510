"""The app's Home tab, which only its owner sees."""

import logging
from dataclasses import dataclass, replace

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import rendering
from adapters.slack.api import FAILURES, describe
from adapters.slack.files import with_files_sent
from adapters.slack.people import Actor
from adapters.slack.prefix import CommandPrefix
from bot.core import Core
from bot.events import Reply
from memory.records import Person

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HomeTab:
    core: Core
    client: AsyncWebClient
    prefix: CommandPrefix

    async def open(self, actor: Actor) -> None:
        person = actor.person
        if panel := await self.core.home(person, actor.locale):
            await self._publish(person, panel)

    async def show(self, actor: Actor, reply: Reply) -> None:
        """Show the answer to a button or a form of the Home tab."""
        person = actor.person
        reply = await with_files_sent(self.client, person.id, reply)
        # With no button, as after a stale one, the tab would be a dead end.
        if not reply.buttons and (panel := await self.core.home(person, actor.locale)):
            reply = replace(panel, text=f"{reply.text}\n\n{panel.text}", notices=reply.notices)
        await self._publish(person, reply)

    async def _publish(self, person: Person, reply: Reply) -> None:
        try:
            await self.client.views_publish(
                user_id=person.id, view=rendering.home(self.prefix.explained(reply))
            )
        except FAILURES as error:
            log.error("Slack did not take a Home tab (%s).", describe(error))
