"""What Slack says of the tokens, asked without opening a socket, which would take events from a running bot.

A bad token raises SetupError. If Slack gave no verdict, ConnectionError is raised.
"""

import asyncio
import json
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import FAILURES, web_client
from adapters.slack.manifest import SCOPES, manifest_json
from adapters.slack.socket_mode import FIXES, sign_in_failure
from memory.errors import SetupError

SECONDS = 15
BOT_TOKEN, APP_TOKEN = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"


@dataclass(frozen=True)
class Installation:
    workspace: str
    scopes: frozenset[str] | None  # None if a proxy dropped the header.

    @property
    def scope_problem(self) -> str | None:
        if self.scopes is None or not (missing := sorted(set(SCOPES) - self.scopes)):
            return None
        return (
            f"The app lacks {', '.join(missing)}: paste what `confidant manifest` prints "
            "into its App Manifest page, then reinstall it."
        )


def creation_link(prefix: str) -> str:
    compact = json.dumps(json.loads(manifest_json(prefix)), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


async def installation(token: str, api_url: str | None) -> Installation:
    answer = await _present(BOT_TOKEN, token, api_url)
    # auth.test also accepts an app-level token, and a person's own.
    if not answer.get("user_id") or token.startswith("xoxp-"):
        raise SetupError(f"{BOT_TOKEN} is not a bot's token: {FIXES[BOT_TOKEN]}.")
    header = next((value for name, value in answer.headers.items() if name.lower() == "x-oauth-scopes"), None)
    scopes = None if header is None else frozenset(header.replace(",", " ").split())
    return Installation(str(answer.get("team") or answer.get("team_id")), scopes)


async def check_app_token(token: str, api_url: str | None) -> None:
    await _present(APP_TOKEN, token, api_url)


async def _present(setting: str, token: str, api_url: str | None) -> AsyncSlackResponse:
    if not (token.isascii() and token.isprintable()):
        raise SetupError(f"{setting} holds a character that no token has: {FIXES[setting]}.")
    try:
        async with aiohttp.ClientSession() as session, asyncio.timeout(SECONDS):
            client = web_client(token, api_url, session)
            if setting == APP_TOKEN:
                return await client.apps_connections_open(app_token=token)
            return await client.auth_test()
    except FAILURES as error:
        raise sign_in_failure(setting, error, ConnectionError) from None
