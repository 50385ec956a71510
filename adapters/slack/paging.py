"""Reads Slack's long lists in the background, however often Slack says to wait."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import FAILURES, retry_after

PAGE_SIZE = 1000
ATTEMPTS = 3
RETRY_SECONDS = 2.0
# Slack reports changes as events, so reading a list again only bounds the harm of a lost one.
REFRESH_SECONDS = 600


async def member_pages(call: Callable[..., Awaitable[AsyncSlackResponse]]) -> AsyncIterator[list[Any]]:
    """Yield each page's members. A failed page is asked for again, so that the earlier ones are not lost."""
    cursor = None
    while True:
        page = await _with_retries(partial(call, limit=PAGE_SIZE, cursor=cursor))
        yield page.get("members") or []
        if not (cursor := next_cursor(page)):
            return


def next_cursor(page: AsyncSlackResponse) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor")


async def _with_retries(call: Callable[[], Awaitable[AsyncSlackResponse]]) -> AsyncSlackResponse:
    failures = 0  # A rate limit does not count as one.
    while True:
        try:
            return await call()
        except FAILURES as error:
            if (seconds := retry_after(error)) is None:
                failures += 1
            if failures == ATTEMPTS:
                raise
            await asyncio.sleep(seconds or RETRY_SECONDS)
