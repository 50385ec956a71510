"""The errors and the timeout of calls to Discord."""

import aiohttp
import discord

# OSError includes TimeoutError.
CALL_FAILURES = (discord.DiscordException, aiohttp.ClientError, OSError)

# What discord.py makes of an answer that is not the object it asked for, such as a proxy's web page.
BAD_ANSWERS = (KeyError, TypeError)

LOOKUP_FAILURES = (*CALL_FAILURES, *BAD_ANSWERS)
LOOKUP_SECONDS = 5


def describe(error: Exception) -> str:
    """Name an error for a log without its text, which can quote a message or a token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    return type(error).__name__
