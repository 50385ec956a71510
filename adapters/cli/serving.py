"""Runs every platform that has tokens, until a signal asks it to stop."""

import asyncio
import importlib
import signal
from contextlib import suppress

from adapters.cli.wiring import open_core
from bot.settings import Settings
from memory.errors import SetupError


def configured_platforms(settings: Settings) -> list[str]:
    tokens = {
        "discord": settings.discord_token,
        "slack": settings.slack_bot_token or settings.slack_app_token,
    }
    return [name for name, token in tokens.items() if token]


async def serve(settings: Settings) -> None:
    if not (names := configured_platforms(settings)):
        raise SetupError(
            "No token is set: put DISCORD_TOKEN, or SLACK_BOT_TOKEN and SLACK_APP_TOKEN, in .env, "
            "or try `confidant chat`."
        )
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows, where Ctrl+C cancels this task instead.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with open_core(settings) as core:
        # A platform's library is loaded only if that platform is used.
        adapters = [importlib.import_module(f"adapters.{name}") for name in names]
        tasks = [asyncio.create_task(adapter.serve(core, settings)) for adapter in adapters]
        tasks.append(asyncio.create_task(stop.wait()))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        for task in done:
            task.result()
