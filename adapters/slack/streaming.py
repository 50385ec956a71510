"""Streams an answer by edits, within the workspace's rate limit."""

import asyncio
import copy
import logging
import time
from contextlib import suppress

from slack_sdk.web.async_client import AsyncWebClient
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt

from adapters.common.streaming import Stream
from adapters.slack import rendering
from adapters.slack.api import FAILURES, Payload, describe, error_code, retry_after
from bot.events import Draft, Reply

log = logging.getLogger(__name__)

# A preview makes Slack fetch the address, and with it whatever the model wrote there.
NO_PREVIEWS: Payload = {"unfurl_links": False, "unfurl_media": False}
# Slack turns Markdown into blocks, and refuses it if that makes too many, or two tables.
UNRENDERABLE = ("invalid_blocks", "msg_blocks_too_long")
# chat.update allows 50 calls a minute. Drafts take 40, which leaves room for endings, as those take no turn.
EDIT_SECONDS = 1.5
ENDING_ATTEMPTS = 4


class EditLimiter:
    """Shares the workspace's rate limit on edits among concurrent answers."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._next_turn = 0.0
        self._limited_until = 0.0

    async def take_turn(self) -> None:
        async with self._lock:
            while (wait := max(self._next_turn, self._limited_until) - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(wait)
            self.count_edit()

    def count_edit(self) -> None:
        self._next_turn = max(self._next_turn, time.monotonic()) + EDIT_SECONDS

    def limit(self, seconds: float) -> None:
        self._limited_until = max(self._limited_until, time.monotonic() + seconds)

    async def wait_out_limit(self) -> None:
        await asyncio.sleep(self._limited_until - time.monotonic())


class StreamedReply:
    """Streams one public reply. It is the `MessageWriter` of its own stream."""

    def __init__(
        self, client: AsyncWebClient, limiter: EditLimiter, channel: str, thread: str | None
    ) -> None:
        self._client = client
        self._limiter = limiter
        self._channel = channel
        self._thread = thread
        self._stream = Stream(self, EDIT_SECONDS)
        self._begun = False
        self._has_turn = False
        self._ending = False
        self._waiting: asyncio.Timeout | None = None

    def draft(self, current: Draft) -> None:
        async def in_turn() -> str:
            # The wait comes first, so that the text is as new as can be. The first words are no edit.
            if self._begun:
                await self._wait_for_turn()
            return "" if self._ending else await current()

        self._stream.draft(in_turn)

    async def finish(self, messages: list[Payload]) -> list[str]:
        self._ending = True
        if self._waiting:  # The ending takes no turn, so neither does it wait for a draft's.
            self._waiting.reschedule(0)
        return await self._stream.finish(messages)

    def abandon(self) -> None:
        self._stream.abandon()

    def parts(self, draft: str) -> list[Payload]:
        return rendering.messages(Reply(draft, markdown=True))

    async def send(self, part: Payload, *, first: bool) -> str | None:
        self._begun = True
        return await post_message(self._client, self._channel, self._thread, part)

    async def edit(self, message_id: str, part: Payload) -> bool:
        retrying = AsyncRetrying(  # With no wait of its own: `_update` waits out the rate limit.
            retry=retry_if_exception(lambda error: retry_after(error) is not None),
            stop=stop_after_attempt(ENDING_ATTEMPTS if self._ending else 1),
            reraise=True,
        )
        try:
            await retrying(self._update, message_id, part)
        except FAILURES as error:
            return _is_unrenderable(error, part) and await self.edit(message_id, rendering.unformatted(part))
        return True

    async def delete(self, message_id: str) -> None:
        try:
            await self._client.chat_delete(channel=self._channel, ts=message_id)
        except FAILURES as error:
            log.warning("Slack did not delete a draft in %s (%s).", self._channel, describe(error))

    async def _wait_for_turn(self) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._waiting:
                    await self._limiter.take_turn()
                    self._has_turn = True
        finally:
            self._waiting = None

    async def _update(self, message_id: str, part: Payload) -> None:
        await self._limiter.wait_out_limit()
        if not self._has_turn:
            self._limiter.count_edit()
        self._has_turn = False
        # The client would retry a 429 by itself, with old text and unknown to the other answers.
        once = copy.copy(self._client)
        once.retry_handlers = []
        try:
            # Unlike a post, an edit looks for names and addresses in its text unless told not to.
            await once.chat_update(
                channel=self._channel, ts=message_id, parse="none", **rendering.in_blocks(part)
            )
        except FAILURES as error:
            log.warning("Slack did not take an edit in %s (%s).", self._channel, describe(error))
            if (seconds := retry_after(error)) is not None:
                self._limiter.limit(seconds)
            raise


async def post_message(
    client: AsyncWebClient, channel: str, thread: str | None, message: Payload
) -> str | None:
    """Post publicly, and return the message's id, or None on failure."""
    try:
        answer = await client.chat_postMessage(channel=channel, thread_ts=thread, **NO_PREVIEWS, **message)
    except FAILURES as error:
        if _is_unrenderable(error, message):
            log.warning("Slack could not render a reply (%s), so it goes as plain text.", describe(error))
            return await post_message(client, channel, thread, rendering.unformatted(message))
        log.error("Slack did not take a reply in %s (%s).", channel, describe(error))
        return None
    return answer.get("ts")


def _is_unrenderable(error: Exception, message: Payload) -> bool:
    return "markdown_text" in message and error_code(error) in UNRENDERABLE
