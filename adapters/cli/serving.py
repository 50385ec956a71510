"""Runs the platforms and the background jobs, until a signal asks them to stop."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import typer

from adapters.cli.monitoring import Monitor
from adapters.cli.wiring import open_services, run_core
from adapters.common.declaration import Declaration
from adapters.platforms import PLATFORMS
from bot.core import Core
from bot.settings import Settings
from memory.errors import SetupError, describe

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 5
LAST_RETRY_SECONDS = 300  # Discord resets a token that signs in 1,000 times in a day.


def configured_platforms(settings: Settings) -> list[Declaration]:
    return [platform for platform in PLATFORMS if platform.has_token(settings)]


async def serve(settings: Settings, platforms: Sequence[Declaration]) -> None:
    """Run the platforms and jobs until a signal. A second signal drops the replies in flight."""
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


async def _run(settings: Settings, platforms: Sequence[Declaration]) -> None:
    monitor = Monitor()
    async with monitor.serving(settings), open_services(settings) as services, run_core(services) as core:
        monitor.database = services.database
        supervisor = Supervisor(core, settings, platforms)
        monitor.checks = {
            platform.name: partial(supervisor.is_connected, platform.name) for platform in platforms
        }
        if not platforms:
            log.info("Running the background jobs.")
            await asyncio.Event().wait()
        running = [asyncio.create_task(supervisor.keep_running(platform)) for platform in platforms]
        try:
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except asyncio.CancelledError:
            log.info("Stopping once the replies in flight are posted. A second signal stops at once.")
            raise
        finally:
            monitor.checks["running"] = lambda: False
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


class Supervisor:
    """Restarts platforms that fail, and knows which are connected."""

    def __init__(self, core: Core, settings: Settings, platforms: Sequence[Declaration]) -> None:
        self._core = core
        self._settings = settings
        self._problems = {platform.name: "" for platform in platforms}  # Why each platform last stopped.
        self._connection_checks: dict[str, Callable[[], bool]] = {}  # Of each that ever connected.

    def is_connected(self, name: str) -> bool:
        return name in self._connection_checks and self._connection_checks[name]()

    async def keep_running(self, platform: Declaration) -> None:
        """Run a platform until cancelled. Raise SetupError if all have failed and none ever connected."""
        name, adapter = platform.name, platform.load()
        gc.freeze()  # Or every full collection walks all that was imported, while replies wait.
        pause: float = FIRST_RETRY_SECONDS
        while True:  # An adapter never ends by itself unless it has failed.
            started, problem = time.monotonic(), f"{platform.title} closed the connection."
            try:
                await adapter.serve(
                    self._core, self._settings, partial(self._connection_checks.__setitem__, name)
                )
            except SetupError as error:
                problem = str(error)
            except Exception as error:
                problem = f"The {platform.title} adapter failed ({describe(error)})."
            if (task := asyncio.current_task()) and task.cancelling():  # It failed while stopping.
                log.error("%s", problem)
                return
            self._problems[name] = problem
            if all(self._problems.values()) and not self._connection_checks:
                raise SetupError("\n".join(self._problems.values()))
            if time.monotonic() - started > LAST_RETRY_SECONDS:
                pause = FIRST_RETRY_SECONDS  # After a long run, the pauses start short again.
            log.error("%s Trying again in %g seconds.", problem, pause)
            await asyncio.sleep(pause)
            pause = min(pause * 3, LAST_RETRY_SECONDS)
