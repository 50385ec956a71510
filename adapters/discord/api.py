"""The errors and the timeout of calls to Discord."""

from typing import Any

import aiohttp
import discord

# OSError includes TimeoutError.
FAILURES = (discord.DiscordException, aiohttp.ClientError, OSError)

# What discord.py makes of JSON that is not Discord's. Caught only at login, since a bug raises the same.
BAD_ANSWERS = (KeyError, TypeError)
LOOKUP_SECONDS = 5


class WebPageError(discord.DiscordException):
    """Something other than Discord's API answered."""


def describe(error: Exception) -> str:
    """Name an error for a log without its text, which can quote a message or a token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    return type(error).__name__


def refuse_web_pages(client: discord.Client) -> None:
    """Make an answer that is not JSON, such as a proxy's page, a failed call. discord.py would take it as data."""
    request = client.http.request

    async def checked(*args: Any, **options: Any) -> Any:
        if (answer := await request(*args, **options)) and isinstance(answer, str):
            raise WebPageError
        return answer

    client.http.request = checked  # type: ignore[method-assign]
