"""Where answers go: a channel for a message, and one person's screen for a command or a button."""

import logging
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import layout
from adapters.slack.api import FAILURES, Payload, describe, error_code
from adapters.slack.files import with_files_sent
from bot.events import Message, Reply

log = logging.getLogger(__name__)

# A preview makes Slack fetch the address, and with it whatever the model wrote there.
NO_PREVIEWS: Payload = {"unfurl_links": False, "unfurl_media": False}
# Slack turns Markdown into blocks, and refuses it if that makes too many, or two tables.
UNRENDERABLE = ("invalid_blocks", "msg_blocks_too_long")
RESPONSE_URL_USES = 5


@dataclass(frozen=True)
class ChannelOutlet:
    client: AsyncWebClient
    channel: str
    asked: Message
    can_whisper = True

    def typing(self) -> AbstractAsyncContextManager[object]:
        """Slack gives apps no typing indicator."""
        return nullcontext()

    async def post(self, reply: Reply) -> Sequence[str]:
        place, user = self.asked.place, self.asked.person.id
        reply = await with_files_sent(self.client, user, reply)
        thread, whispers, posted = place.thread or None, layout.notices(reply), []
        if place.is_direct:
            posted = await post_openly(self.client, self.channel, thread, reply)
        elif reply.private:
            whispers = layout.messages(reply) + whispers
        elif posted := await post_openly(self.client, self.channel, thread or self.asked.id, reply):
            # Slack shows an ephemeral message in a thread only once that thread exists.
            thread = thread or self.asked.id
        try:
            for message in whispers:
                await self.client.chat_postEphemeral(
                    channel=self.channel, user=user, thread_ts=thread, **message
                )
        except FAILURES as error:
            log.error("Slack did not take a private answer in %s (%s).", self.channel, describe(error))
        return posted


async def post_openly(client: AsyncWebClient, channel: str, thread: str | None, reply: Reply) -> list[str]:
    """Post for all in the channel to read, and give the id of each message that got through."""
    posted = []
    try:
        for message in layout.messages(reply):
            if ts := await _post(client, channel, thread, message):
                posted.append(ts)
    except FAILURES as error:
        log.error("Slack did not take a reply in %s (%s).", channel, describe(error))
    return posted


async def _post(client: AsyncWebClient, channel: str, thread: str | None, message: Payload) -> str | None:
    try:
        answer = await client.chat_postMessage(channel=channel, thread_ts=thread, **NO_PREVIEWS, **message)
    except SlackApiError as error:
        if "markdown_text" not in message or error_code(error) not in UNRENDERABLE:
            raise
        log.warning("Slack could not render a reply (%s), so it goes as plain text.", describe(error))
        return await _post(client, channel, thread, layout.unformatted(message))
    return answer.get("ts")


@dataclass(frozen=True, kw_only=True)
class PrivateOutlet:
    """Answers by the response URL, which works even in channels that the bot is not in."""

    client: AsyncWebClient
    session: aiohttp.ClientSession
    response_url: str | None
    channel: str
    user: str
    replace: bool = False  # Whether the answer takes the place of the message that held the button.

    async def post(self, reply: Reply) -> None:
        reply = await with_files_sent(self.client, self.user, reply)
        try:
            for number, message in enumerate(layout.messages(reply) + layout.notices(reply)):
                url = self.response_url if number < RESPONSE_URL_USES else None
                if not (url and await self._respond(url, message, replace=self.replace and number == 0)):
                    await self.client.chat_postEphemeral(channel=self.channel, user=self.user, **message)
        except FAILURES as error:
            log.error("Slack did not take a private answer in %s (%s).", self.channel, describe(error))

    async def _respond(self, url: str, message: Payload, *, replace: bool) -> bool:
        """Whether Slack took it. A form can stay open for longer than the URL's 30 minutes."""
        body = message | NO_PREVIEWS | {"response_type": "ephemeral", "replace_original": replace}
        if markdown := body.pop("markdown_text", None):
            # Response URLs are not documented to take markdown_text.
            body |= layout.unformatted(message) | {"blocks": [{"type": "markdown", "text": markdown}]}
        async with self.session.post(url, json=body, proxy=self.client.proxy) as response:
            if not response.ok:
                log.warning("Slack refused a response URL in %s (HTTP %s).", self.channel, response.status)
            return response.ok
