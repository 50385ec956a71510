"""Answering an ordinary message where it was written."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

import discord

from adapters.discord.failures import CALL_FAILURES, describe
from adapters.discord.rendering import Part, render
from bot.events import Reply

log = logging.getLogger(__name__)

TYPING_SECONDS = 8  # Discord shows the indicator for ten.


class ChannelOutlet:
    def __init__(self, question: discord.Message, *, can_whisper: bool) -> None:
        self.can_whisper = can_whisper  # Only in the DM: an ordinary message cannot be ephemeral.
        self._question = question
        self._channel = question.channel

    @asynccontextmanager
    async def typing(self) -> AsyncIterator[None]:
        # In the background, so that a slow or refused indicator cannot hold up the answer.
        indicator = asyncio.create_task(self._keep_typing())
        try:
            yield
        finally:
            indicator.cancel()

    async def post(self, reply: Reply) -> Sequence[str]:
        if not self.can_whisper:
            reply = replace(reply, notices=(), files=())
        posted: list[str] = []
        try:
            for part in render(reply):
                quote = not posted and not isinstance(self._channel, discord.DMChannel)
                message = await (self._send_as_reply(part) if quote else self._send(part))
                posted.append(str(message.id))
        except CALL_FAILURES as error:
            log.warning(
                "Could not post in Discord channel %s (%s): check that the bot may send messages there.",
                self._channel.id,
                describe(error),
            )
        return posted

    async def _keep_typing(self) -> None:
        try:
            while True:
                await self._channel.typing()
                await asyncio.sleep(TYPING_SECONDS)
        except CALL_FAILURES as error:
            log.info("Could not show typing in Discord channel %s (%s).", self._channel.id, describe(error))

    async def _send_as_reply(self, part: Part) -> discord.Message:
        try:
            return await self._send(part, reference=self._question.to_reference(fail_if_not_exists=False))
        except discord.HTTPException as error:
            if error.status not in (400, 403):
                raise
            # A reply needs Read Message History, and a plain post does not.
            log.info("Discord refused a reply in channel %s (%s).", self._channel.id, describe(error))
            return await self._send(part)

    async def _send(self, part: Part, **options: Any) -> discord.Message:
        return await self._channel.send(part.content, **part.options(), **options)
