"""Runs the platforms and the background jobs, until a signal asks them to stop."""

import asyncio
import gc
import importlib
import logging
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import typer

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
    running = asyncio.create_task(_run(settings, platforms))
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows, where Ctrl+C cancels this task anyway.
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await running
    except SetupError as error:
        if settings.log_format != "json":
            raise
        for sentence in str(error).splitlines():
            log.critical("%s", sentence)
        raise typer.Exit(1) from None


async def _run(settings: Settings, platforms: Sequence[str]) -> None:
    monitor = Monitor()
    async with monitor.serving(settings), open_core(settings) as core:
        monitor.database = core.services.database
        monitor.checks = {name: partial(_is_connected, core, name) for name in platforms}
        if not platforms:
            log.info("Running the background jobs.")
            await asyncio.Event().wait()
        failed: dict[str, str] = {}
        running = [asyncio.create_task(_supervise(name, core, failed, platforms)) for name in platforms]
        try:
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except asyncio.CancelledError:
            log.info("Stopping once the replies in flight are posted. A second signal stops at once.")
            raise
        finally:
            monitor.checks["running"] = lambda: False
            for each in running:
                each.cancel()
            await asyncio.gather(*running, return_exceptions=True)


def _is_connected(core: Core, name: str) -> bool:
    return name in core.connected and core.connected[name]()


async def _supervise(name: str, core: Core, failed: dict[str, str], platforms: Sequence[str]) -> None:
    """Starts a platform again when it fails. The process gives up only if none has ever connected."""
    # A platform's library is loaded only if that platform is used.
    adapter = importlib.import_module(f"adapters.{name}")
    gc.freeze()  # Or every full collection walks all that was imported, while replies wait.
    wait, has_connected, task = FIRST_RETRY_SECONDS, False, asyncio.current_task()
    while True:
        started, problem = time.monotonic(), f"{name.title()} closed the connection."
        try:
            await adapter.serve(core, core.services.settings)
        except SetupError as error:
            problem = str(error)
        except Exception as error:
            problem = f"The {name.title()} adapter failed ({describe(error)})."
        if task and task.cancelling():  # It failed while stopping, which must not start it again.
            log.error("%s", problem)
            return
        has_connected |= core.connected.pop(name, None) is not None
        if has_connected:
            failed.pop(name, None)
        else:
            failed[name] = problem
        if len(failed) == len(platforms) and not core.connected:
            raise SetupError("\n".join(failed[each] for each in platforms))
        wait = FIRST_RETRY_SECONDS if time.monotonic() - started > LAST_RETRY_SECONDS else wait
        log.error("%s Trying again in %g seconds.", problem, wait)
        await asyncio.sleep(wait)
        wait = min(3 * wait, LAST_RETRY_SECONDS)
