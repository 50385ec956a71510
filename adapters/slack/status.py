"""Shows in a thread that an answer is coming."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import FAILURES, describe
from adapters.slack.tasks import BackgroundTasks
from bot.text.translation import N_, tr

log = logging.getLogger(__name__)

THINKING = N_("is thinking…")  # Slack puts the app's name before it.


@asynccontextmanager
async def thinking(
    client: AsyncWebClient, tasks: BackgroundTasks, channel: str, thread: str
) -> AsyncIterator[None]:
    """Set the thread's status, and clear it afterwards. The answer waits for neither call."""

    async def show(status: str) -> None:
        try:
            await client.assistant_threads_setStatus(channel_id=channel, thread_ts=thread, status=status)
        except FAILURES as error:
            log.info("Slack took no thread status in %s (%s).", channel, describe(error))

    tasks.start_in_order(f"{channel}/{thread}", partial(show, tr(THINKING)))
    try:
        yield
    finally:
        # A reply clears it too, but there may be none, or it may have overtaken the first call.
        tasks.start_in_order(f"{channel}/{thread}", partial(show, ""))
