"""Builds the Web API client, interprets its errors, and reads its long lists."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry.builtin_async_handlers import (
    AsyncConnectionErrorRetryHandler,
    AsyncRateLimitErrorRetryHandler,
)
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

Payload = dict[str, Any]

# The SDK raises ValueError when a body is not the JSON object that it expects.
FAILURES = (SlackClientError, aiohttp.ClientError, TimeoutError, ValueError)
CALL_TIMEOUT = aiohttp.ClientTimeout(total=15)
LOOKUP_SECONDS = 10
MEMBERS_PER_PAGE = 1000
PAGE_ATTEMPTS = 3
RETRY_SECONDS = 2.0
# Slack reports changes as events, so reading a list again only bounds the harm of a lost one.
REFRESH_SECONDS = 600


def error_code(error: BaseException) -> str | None:
    """Return Slack's error code, such as `invalid_auth`."""
    match error:
        case SlackApiError(response=AsyncSlackResponse(data={"error": code})) if code:
            return str(code)
    return None


def retry_after(error: BaseException) -> float | None:
    """Return the seconds to wait, if the error is a rate limit."""
    match error:
        case SlackApiError(response=AsyncSlackResponse(status_code=429, headers=headers)):
            seconds = str(headers.get("Retry-After"))
            return int(seconds) if seconds.isdecimal() else 1
    return None


def describe(error: BaseException) -> str:
    """Name an error for a log without its text, which can quote a post or a secret address."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}"
    return error_code(error) or type(error).__name__


def library_logger(name: str, level: int = logging.WARNING) -> logging.Logger:
    """Return a logger with a fixed level, since Slack's libraries log whole messages at DEBUG."""
    logger = logging.getLogger(f"{__package__}.library.{name}")
    logger.setLevel(level)
    return logger


def web_client(token: str, url: str | None, session: aiohttp.ClientSession) -> AsyncWebClient:
    client = AsyncWebClient(
        token,
        base_url=(url or AsyncWebClient.BASE_URL).rstrip("/") + "/",
        session=session,
        logger=library_logger("web"),
        retry_handlers=[AsyncConnectionErrorRetryHandler(), AsyncRateLimitErrorRetryHandler(3)],
    )
    # The SDK reads HTTPS_PROXY but not NO_PROXY.
    if client.proxy and proxy_bypass(urlsplit(client.base_url).netloc):
        client.proxy = None
    return client


async def open_dm(client: AsyncWebClient, user: str) -> str:
    opened = await client.conversations_open(users=user)
    if not (channel := (opened.get("channel") or {}).get("id")):
        raise ValueError("conversations.open gave no channel")
    return str(channel)


async def member_pages(call: Callable[..., Awaitable[AsyncSlackResponse]]) -> AsyncIterator[list[Any]]:
    """Yield each page's members. A failed page is asked for again, so that the earlier ones are not lost."""
    cursor = None
    while True:
        page = await _with_retries(partial(call, limit=MEMBERS_PER_PAGE, cursor=cursor))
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
            if failures == PAGE_ATTEMPTS:
                raise
            await asyncio.sleep(seconds or RETRY_SECONDS)
