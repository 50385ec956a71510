"""Runs the platforms and the background jobs, until a signal asks them to stop."""

import asyncio
import importlib
import logging
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from adapters.cli.monitoring import Monitor
from adapters.cli.wiring import open_core
from bot.core import Core
from bot.settings import Settings
from memory.errors import SetupError, describe

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 5
LAST_RETRY_SECONDS = 300  # Discord resets a token that signs in 1,000 times in a day.


def configured_platforms(settings: Settings) -> list[str]:
    tokens = {
        "discord": settings.discord_token,
        "slack": settings.slack_bot_token or settings.slack_app_token,
    }
    return [name for name, token in tokens.items() if token]


async def serve(settings: Settings, platforms: Sequence[str]) -> None:
    """With no platforms, only the jobs run. A second signal gives up on the replies in flight."""
    monitor, task = Monitor(), asyncio.current_task()
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows, where Ctrl+C cancels this task anyway.
            asyncio.get_running_loop().add_signal_handler(number, task.cancel if task else print)
    with suppress(asyncio.CancelledError):
        async with monitor.serving(settings), open_core(settings) as core:
            monitor.database = core.services.database
            monitor.checks = {name: partial(_is_connected, core, name) for name in platforms}
            failed: dict[str, Exception] = {}
            running = [
                asyncio.create_task(_supervise(name, core, failed, len(platforms))) for name in platforms
            ]
            running.append(asyncio.create_task(asyncio.Event().wait()))  # type: ignore[arg-type]
            try:
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                monitor.checks["running"] = lambda: False
                for each in running:
                    each.cancel()
                await asyncio.gather(*running, return_exceptions=True)


def _is_connected(core: Core, name: str) -> bool:
    return name in core.connected and core.connected[name]()


async def _supervise(name: str, core: Core, failed: dict[str, Exception], platforms: int) -> None:
    """Starts a platform again when it fails. Only when none can start does the process give up."""
    # A platform's library is loaded only if that platform is used.
    adapter, wait = importlib.import_module(f"adapters.{name}"), FIRST_RETRY_SECONDS
    while True:
        started = time.monotonic()
        try:
            await adapter.serve(core, core.services.settings)
        except SetupError as error:
            failed[name] = error
            if sum(not _is_connected(core, other) for other in failed) == platforms or platforms == 1:
                raise SetupError(" ".join(map(str, failed.values()))) from None
            log.error("%s", error)
        except Exception as error:
            log.error("The %s adapter failed: %s", name, describe(error))
        core.connected.pop(name, None)
        wait = FIRST_RETRY_SECONDS if time.monotonic() - started > LAST_RETRY_SECONDS else wait
        await asyncio.sleep(wait)
        wait = min(3 * wait, LAST_RETRY_SECONDS)
