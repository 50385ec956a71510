"""Builds the Slack adapter, connects it and stops it."""

import logging
import warnings
from contextlib import AsyncExitStack
from functools import partial

import aiohttp
from pydantic import SecretStr

from adapters.common import OnConnected, stopping
from adapters.slack.api import CALL_TIMEOUT, web_client
from adapters.slack.auth import FIXES, call_with_token, require_bot_token, require_valid_characters
from adapters.slack.events import EventReader
from adapters.slack.files import Downloads
from adapters.slack.history import History
from adapters.slack.home import HomeTab
from adapters.slack.interactions import Interactions
from adapters.slack.listeners import Listeners
from adapters.slack.people import People
from adapters.slack.places import Places
from adapters.slack.platform import SlackPlatform
from adapters.slack.prefix import CommandPrefix
from adapters.slack.rosters import Rosters
from adapters.slack.socket_mode import Socket, bolt_app
from adapters.slack.tasks import BackgroundTasks, Watchers
from adapters.slack.workspace import PLATFORM, Workspace
from bot.core import Core
from bot.settings import Settings
from memory.errors import SetupError

log = logging.getLogger(__name__)


async def serve(core: Core, settings: Settings, on_connected: OnConnected = lambda _: None) -> None:
    """Connect to Slack, and answer there until cancelled."""
    bot_token = _token("SLACK_BOT_TOKEN", settings.slack_bot_token)
    app_token = _token("SLACK_APP_TOKEN", settings.slack_app_token)
    # The SDK would warn the operator, who can do nothing about it, at each answer.
    warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(aiohttp.ClientSession(timeout=CALL_TIMEOUT))
        client = web_client(bot_token, settings.slack_api_url, session)
        auth_test = await call_with_token("SLACK_BOT_TOKEN", client.auth_test())
        require_bot_token(bot_token, auth_test)
        workspace = Workspace.from_auth_test(auth_test)
        for space in workspace.spaces:
            await core.changes.space_joined(PLATFORM, space)

        people = People(client, workspace, core.changes.person_moved)
        watchers = Watchers()
        stack.push_async_callback(watchers.stop)
        watchers.start("users", people.directory.keep_current)
        places = Places(client, workspace, Rosters(client, people, watchers))
        prefix = CommandPrefix(settings.slack_prefix)
        downloads = Downloads(client, session, settings.slack_api_url)
        home = HomeTab(core, client, prefix)
        reader = EventReader(workspace, people, places, prefix)
        platform = SlackPlatform(client, workspace, people, places, prefix, reader, History(client, reader))
        core.attach(PLATFORM, platform, platform.send_direct)
        stack.callback(core.detach, PLATFORM)

        tasks = BackgroundTasks(stopping.grace(settings))
        stack.push_async_callback(tasks.finish)
        stack.push_async_callback(watchers.stop)  # Also before the wait, since a watcher can start tasks.
        app = bolt_app(client, workspace)
        events = Listeners(core, client, workspace, people, places, reader, tasks, downloads, home, prefix)
        events.register(app)
        actions = Interactions(core, client, session, downloads, people, places, reader, tasks, home, prefix)
        actions.register(app)

        socket = Socket(app, app_token)
        stack.push_async_callback(socket.close_async)  # Runs first, so that other replicas get new events.
        await socket.open()
        await core.connected(PLATFORM)
        on_connected(socket.is_up)
        log.info("Connected to Slack workspace %s.", workspace.team)
        await socket.watch(partial(core.disconnected, PLATFORM), partial(core.connected, PLATFORM))


def _token(name: str, secret: SecretStr | None) -> str:
    token = secret.get_secret_value().strip() if secret else ""
    if not token:
        raise SetupError(f"Slack needs {name} too: {FIXES[name]}.")
    require_valid_characters(name, token)
    return token
