"""Receives events over Socket Mode, and dispatches them to Bolt."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable

from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.adapter.socket_mode.async_internals import send_async_response
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import library_logger
from adapters.slack.auth import call_with_token
from adapters.slack.tasks import report
from adapters.slack.workspace import Workspace
from memory.errors import SetupError

log = logging.getLogger(__name__)

WATCH_SECONDS = 1
RECONNECT_SECONDS = 60
SOCKET_SECONDS = 20


def bolt_app(client: AsyncWebClient, workspace: Workspace) -> AsyncApp:
    # Left to itself Bolt calls auth.test on the first events, which lets them overtake each other.
    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=workspace.org or None,
            team_id=workspace.team,
            bot_user_id=workspace.bot_user,
            bot_id=workspace.bot_id or None,
            bot_token=client.token,
        )

    async def on_error(error: Exception) -> None:
        report(error)

    app = AsyncApp(
        name="confidant",
        client=client,
        authorize=authorize,
        # Bolt's warnings are about choices made here on purpose, such as ignoring some events.
        logger=library_logger("bolt", logging.ERROR),
        process_before_response=True,
        request_verification_enabled=False,  # The socket itself is authenticated.
        ignoring_self_events_enabled=False,  # It would also drop the deletion of the bot's own posts.
        attaching_conversation_kwargs_enabled=False,
    )
    app.error(on_error)
    return app


class Socket(AsyncSocketModeHandler):
    def __init__(self, app: AsyncApp, app_token: str) -> None:
        logger = library_logger("socket")
        logger.addFilter(_without_ticket)
        super().__init__(app, app_token, logger=logger)
        self.client.proxy = app.client.proxy

    async def open(self) -> None:
        # The SDK would retry a rejected token for ever.
        call = self.app.client.apps_connections_open(app_token=self.app_token)
        self.client.wss_uri = (await call_with_token("SLACK_APP_TOKEN", call)).get("url")
        try:
            async with asyncio.timeout(SOCKET_SECONDS):
                await self.connect_async()  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise SetupError(
                "Slack's Socket Mode address did not answer: let WebSockets through your firewall or proxy."
            ) from None

    def is_up(self) -> bool:
        client, session = self.client, self.client.current_session
        return not (client.closed or client.stale or session is None or session.closed)

    async def watch(self, on_down: Callable[[], None], on_back: Callable[[], Awaitable[None]]) -> None:
        """Report each gap, and raise if one lasts too long: the SDK can retry an expired address for ever."""
        while True:
            session = self.client.current_session
            await asyncio.sleep(WATCH_SECONDS)
            if not self.is_up():
                log.warning("The connection to Slack dropped. Reconnecting.")
                on_down()
                await self._reconnection()
                await on_back()
            if self.client.current_session is not session:
                log.info("Connected to Slack again, after its socket closed.")

    async def _reconnection(self) -> None:
        deadline = time.monotonic() + RECONNECT_SECONDS
        while not self.is_up():
            if time.monotonic() > deadline:
                raise SetupError("Slack's socket did not come back: check the network and SLACK_APP_TOKEN.")
            await asyncio.sleep(WATCH_SECONDS)

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        """Acknowledge even what no listener wants, or Slack sends it three more times."""
        started = time.time()
        response = BoltResponse(status=200)
        try:
            context = {"envelope_id": req.envelope_id}
            request = AsyncBoltRequest(mode="socket_mode", body=req.payload, context=context)
            if (handled := await self.app.async_dispatch(request)).status == 200:
                response = handled
        finally:
            await send_async_response(client, req, response, started)


def _without_ticket(record: logging.LogRecord) -> bool:
    """Remove the secret ticket from socket addresses in a log record."""
    record.msg, record.args = re.sub(r"\?\S+", "?…", record.getMessage()), None
    record.exc_info = None
    return True
