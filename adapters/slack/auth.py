"""Checks Slack's two tokens, and says how to fix one that fails."""

import asyncio
from collections.abc import Awaitable

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import FAILURES, describe, error_code
from memory.errors import SetupError

SIGN_IN_SECONDS = 20
OUTAGES = ("fatal_error", "internal_error", "ratelimited", "request_timeout", "service_unavailable")
FIXES = {
    "SLACK_BOT_TOKEN": "set it to the Bot User OAuth Token (xoxb-) from the app's OAuth & Permissions page",
    "SLACK_APP_TOKEN": "set it to an app-level token (xapp-) with the connections:write scope, "
    "from the app's Basic Information page",
}


def require_valid_characters(setting: str, token: str) -> None:
    if not (token.isascii() and token.isprintable()):
        raise SetupError(f"{setting} holds a character that no token has: {FIXES[setting]}.")


def require_bot_token(token: str, auth_test: AsyncSlackResponse) -> None:
    # auth.test also accepts an app-level token, and a person's own.
    if not auth_test.get("user_id") or token.startswith("xoxp-"):
        raise SetupError(f"SLACK_BOT_TOKEN is not a bot's token: {FIXES['SLACK_BOT_TOKEN']}.")


async def call_with_token(
    setting: str,
    call: Awaitable[AsyncSlackResponse],
    seconds: float = SIGN_IN_SECONDS,
    unreachable: type[Exception] = SetupError,
) -> AsyncSlackResponse:
    """Return Slack's answer. Raise SetupError if it rejects the token, and `unreachable` if it is down."""
    try:
        async with asyncio.timeout(seconds):
            return await call
    except FAILURES as error:
        if (code := error_code(error)) and code not in OUTAGES:
            raise SetupError(f"Slack rejected {setting} ({code}): {FIXES[setting]}.") from None
        raise unreachable(
            f"Slack's API cannot be reached ({describe(error)}): "
            "check the network, and SLACK_API_URL if you set it."
        ) from None
