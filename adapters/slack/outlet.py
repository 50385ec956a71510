"""Posts answers: in the channel for a message, privately for a command or a button."""

import logging
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from adapters.common.progress import PacedProgress
from adapters.slack import rendering, status
from adapters.slack.api import FAILURES, Payload, describe
from adapters.slack.files import with_files_sent
from adapters.slack.forms import Origin
from adapters.slack.prefix import CommandPrefix
from adapters.slack.streaming import NO_PREVIEWS, EditLimiter, StreamedReply
from adapters.slack.tasks import BackgroundTasks
from bot.events import Draft, Message, Reply
from memory.records import Place

log = logging.getLogger(__name__)

RESPONSE_URL_USES = 5
# Each note is a new message, since an ephemeral one cannot be edited. The answer needs the other uses.
PROGRESS_NOTES = 2
PROGRESS_SECONDS = 30


def answer_thread(place: Place, message_id: str) -> str:
    """Return the thread in which a message is answered. A DM is answered in place, with none."""
    return place.thread or ("" if place.is_direct else message_id)


class ChannelOutlet:
    can_whisper = True

    def __init__(
        self,
        client: AsyncWebClient,
        channel: str,
        asked: Message,
        *,
        limiter: EditLimiter,
        prefix: CommandPrefix,
        tasks: BackgroundTasks,
    ) -> None:
        self._client = client
        self._channel = channel
        self._asked = asked
        self._prefix = prefix
        self._tasks = tasks
        self._answer_thread = answer_thread(asked.place, asked.id)
        self._new_answer = partial(StreamedReply, client, limiter, channel, self._answer_thread or None)
        self._answer = self._new_answer()
        self.progress = PacedProgress(self._whisper, PROGRESS_SECONDS, PROGRESS_NOTES)

    def typing(self) -> AbstractAsyncContextManager[object]:
        """Show the thread's status. Outside threads, Slack gives apps no indicator."""
        if not self._answer_thread:
            return nullcontext()
        return status.thinking(self._client, self._tasks, self._channel, self._answer_thread)

    def draft(self, current: Draft) -> None:
        self._answer.draft(current)

    def abandon(self) -> None:
        self._answer.abandon()

    async def post(self, reply: Reply) -> Sequence[str]:
        place, user = self._asked.place, self._asked.person.id
        reply = await with_files_sent(self._client, user, self._prefix.explained(reply))
        shown, ephemeral = rendering.messages(reply, place.thread), rendering.notices(reply)
        if reply.private and not place.is_direct:
            shown, ephemeral = [], shown + ephemeral
        posted = await self._answer.finish(shown)
        self._answer = self._new_answer()  # An apology that follows must not take this answer's place.
        # Slack shows an ephemeral message in a thread only once that thread exists.
        thread = self._answer_thread if posted else place.thread
        for message in ephemeral:
            if not await _post_ephemeral(self._client, self._channel, thread, user, message):
                break
        return posted

    async def _whisper(self, text: str) -> bool:
        asked, note = self._asked, rendering.messages(Reply(text))[0]
        return await _post_ephemeral(self._client, self._channel, asked.place.thread, asked.person.id, note)


@dataclass
class PrivateOutlet:
    """Answers by the response URL, which works even in channels that the bot is not in."""

    client: AsyncWebClient
    session: aiohttp.ClientSession
    origin: Origin
    user: str
    in_place: bool = False  # Whether the answer takes the place of the message that held the button.
    url_uses: int = 0

    def progress(self) -> PacedProgress:
        async def show(text: str) -> bool:
            return await self._send(rendering.messages(Reply(text))[0], in_place=False)

        return PacedProgress(show, PROGRESS_SECONDS, PROGRESS_NOTES)

    async def post(self, reply: Reply) -> None:
        reply = await with_files_sent(self.client, self.user, reply)
        for number, message in enumerate(
            rendering.messages(reply, self.origin.thread) + rendering.notices(reply)
        ):
            if not await self._send(message, in_place=self.in_place and number == 0):
                return

    async def _send(self, message: Payload, *, in_place: bool) -> bool:
        if self.origin.thread and not in_place:
            # Response URLs are not documented to put a new ephemeral message in a thread.
            return await self._post_ephemeral(message) or await self._respond(message, in_place=False)
        return await self._respond(message, in_place=in_place) or await self._post_ephemeral(message)

    async def _post_ephemeral(self, message: Payload) -> bool:
        return await _post_ephemeral(self.client, self.origin.channel, self.origin.thread, self.user, message)

    async def _respond(self, message: Payload, *, in_place: bool) -> bool:
        """Post to a response URL, and return whether that worked. It expires after 30 minutes."""
        if not (url := self.origin.response_url) or self.url_uses == RESPONSE_URL_USES:
            return False
        self.url_uses += 1
        body = message | NO_PREVIEWS | {"response_type": "ephemeral", "replace_original": in_place}
        if self.origin.thread and not in_place:
            body["thread_ts"] = self.origin.thread
        if markdown := body.pop("markdown_text", None):
            # Response URLs are not documented to take markdown_text.
            body |= rendering.unformatted(message) | {"blocks": [{"type": "markdown", "text": markdown}]}
        try:
            async with self.session.post(url, json=body, proxy=self.client.proxy) as response:
                response.raise_for_status()
        except FAILURES as error:
            log.warning("Slack refused a response URL in %s (%s).", self.origin.channel, describe(error))
            return False
        return True


async def _post_ephemeral(
    client: AsyncWebClient, channel: str, thread: str, user: str, message: Payload
) -> bool:
    try:
        await client.chat_postEphemeral(
            channel=channel, user=user, thread_ts=thread or None, **rendering.in_blocks(message)
        )
    except FAILURES as error:
        log.error("Slack did not take a private answer in %s (%s).", channel, describe(error))
        return False
    return True
