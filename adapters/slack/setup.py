"""Slack's set-up questions and doctor's checks. They open no socket, which would take a running bot's events."""

import json
from urllib.parse import quote

import aiohttp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.common.checks import Check, NotCheckedError
from adapters.common.questions import Questions, on_terminal, say
from adapters.slack.api import (
    APP_TOKEN,
    BOT_TOKEN,
    configured_token,
    require_valid_characters,
    sign_in,
    web_client,
)
from adapters.slack.manifest import SCOPES, manifest_json
from bot.settings import Settings
from memory.errors import SetupError

SECONDS = 15


def ask(questions: Questions) -> None:
    settings = questions.settings

    def check_bot_token(token: str) -> None:
        if answer := questions.check_online(_try_token(BOT_TOKEN, token, settings), "SLACK_API_URL"):
            say(f"  Slack accepts it, for {_workspace_name(answer)}.")
            if problem := _scope_problem(_granted_scopes(answer)):
                say(f"  {problem}")

    def check_app_token(token: str) -> None:
        questions.check_online(_try_token(APP_TOKEN, token, settings), "SLACK_API_URL")

    def token_unless_link(answer: str) -> str | None:
        if answer != "?":
            return answer
        say(_creation_link(settings))
        return None

    if on_terminal():  # The link would fill the screen, even for those who have no Slack.
        say("Slack: type ? and Enter for a long link that creates the app.")
    else:
        say("Slack: this link creates the app.")
        say(_creation_link(settings))
    say("Install the app, then copy the token from OAuth & Permissions.")
    questions.ask(BOT_TOKEN, "Slack bot token (xoxb-)", check_bot_token, token_unless_link)
    say("Under Basic Information, generate an app-level token with the connections:write scope.")
    questions.ask(APP_TOKEN, "Slack app-level token (xapp-)", check_app_token)


async def _check_bot_token(settings: Settings) -> str:
    return f"Accepted, for {_workspace_name(await _try_configured_token(BOT_TOKEN, settings))}."


async def _check_scopes(settings: Settings) -> str:
    granted = _granted_scopes(await _try_configured_token(BOT_TOKEN, settings))
    if granted is None:
        raise NotCheckedError("Slack's answer did not list them.")
    if problem := _scope_problem(granted):
        raise SetupError(problem)
    return "All are granted."


async def _check_app_token(settings: Settings) -> str:
    await _try_configured_token(APP_TOKEN, settings)
    return "Accepted for Socket Mode."


CHECKS = [
    Check("Slack bot token", _check_bot_token, ("SLACK_",)),
    Check("Slack scopes", _check_scopes, after="Slack bot token"),
    Check("Slack app token", _check_app_token, ("SLACK_",)),
]


async def _try_configured_token(setting: str, settings: Settings) -> AsyncSlackResponse:
    if not (settings.slack_bot_token or settings.slack_app_token):
        raise NotCheckedError
    return await _try_token(setting, configured_token(setting, settings), settings)


async def _try_token(setting: str, token: str, settings: Settings) -> AsyncSlackResponse:
    require_valid_characters(setting, token)
    async with aiohttp.ClientSession() as session:
        client = web_client(token, settings.slack_api_url, session)
        return await sign_in(client, setting, token, SECONDS, ConnectionError)


def _creation_link(settings: Settings) -> str:
    manifest = json.loads(manifest_json(settings.slack_prefix, settings.language))
    compact = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


def _workspace_name(auth_test: AsyncSlackResponse) -> str:
    return str(auth_test.get("team") or auth_test.get("team_id"))


def _granted_scopes(auth_test: AsyncSlackResponse) -> set[str] | None:
    """Return the token's scopes, or None if a proxy dropped their header."""
    for name, value in auth_test.headers.items():
        if name.lower() == "x-oauth-scopes":
            return set(value.replace(",", " ").split())
    return None


def _scope_problem(granted: set[str] | None) -> str | None:
    if granted is None or not (missing := sorted(set(SCOPES) - granted)):
        return None
    return (
        f"The app lacks {', '.join(missing)}: paste what `confidant manifest` prints "
        "into its App Manifest page, then reinstall it."
    )
