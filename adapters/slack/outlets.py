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
from bot.events import Reply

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
    thread: str | None

    def typing(self) -> AbstractAsyncContextManager[object]:
        """Slack gives apps no typing indicator."""
        return nullcontext()

    async def post(self, reply: Reply) -> Sequence[str]:
        posted = []
        try:
            for message in layout.messages(reply):
                if ts := await self._post(message):
                    posted.append(ts)
        except FAILURES as error:
            log.error("Slack did not take a reply in %s (%s).", self.channel, describe(error))
        return posted

    async def _post(self, message: Payload) -> str | None:
        try:
            answer = await self.client.chat_postMessage(
                channel=self.channel, thread_ts=self.thread, **NO_PREVIEWS, **message
            )
        except SlackApiError as error:
            if "markdown_text" not in message or error_code(error) not in UNRENDERABLE:
                raise
            log.warning("Slack could not render a reply (%s), so it goes as plain text.", describe(error))
            return await self._post(layout.unformatted(message))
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
        try:
            for number, message in enumerate(layout.messages(reply)):
                if self.response_url and number < RESPONSE_URL_USES:
                    await self._respond(self.response_url, message, replace=self.replace and number == 0)
                else:
                    await self.client.chat_postEphemeral(channel=self.channel, user=self.user, **message)
        except FAILURES as error:
            log.error("Slack did not take a private answer in %s (%s).", self.channel, describe(error))

    async def _respond(self, url: str, message: Payload, *, replace: bool) -> None:
        body = message | NO_PREVIEWS | {"response_type": "ephemeral", "replace_original": replace}
        if markdown := body.pop("markdown_text", None):
            # Response URLs are not documented to take markdown_text.
            body |= layout.unformatted(message) | {"blocks": [{"type": "markdown", "text": markdown}]}
        async with self.session.post(url, json=body, proxy=self.client.proxy) as response:
            response.raise_for_status()
