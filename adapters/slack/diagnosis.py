"""Checks the tokens without opening a socket, which would take events from a running bot.

A bad token raises SetupError. If Slack gave no verdict, ConnectionError is raised.
"""

import json
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.api import web_client
from adapters.slack.auth import call_with_token, require_bot_token, require_valid_characters
from adapters.slack.manifest import SCOPES, manifest_json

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


def creation_link(prefix: str, language: str) -> str:
    compact = json.dumps(json.loads(manifest_json(prefix, language)), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


async def installation(token: str, api_url: str | None) -> Installation:
    answer = await _sign_in(BOT_TOKEN, token, api_url)
    require_bot_token(token, answer)
    header = next((value for name, value in answer.headers.items() if name.lower() == "x-oauth-scopes"), None)
    scopes = None if header is None else frozenset(header.replace(",", " ").split())
    return Installation(str(answer.get("team") or answer.get("team_id")), scopes)


async def check_app_token(token: str, api_url: str | None) -> None:
    await _sign_in(APP_TOKEN, token, api_url)


async def _sign_in(setting: str, token: str, api_url: str | None) -> AsyncSlackResponse:
    require_valid_characters(setting, token)
    async with aiohttp.ClientSession() as session:
        client = web_client(token, api_url, session)
        call = client.apps_connections_open(app_token=token) if setting == APP_TOKEN else client.auth_test()
        return await call_with_token(setting, call, SECONDS, ConnectionError)
