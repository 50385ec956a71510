"""Runs `confidant` as a real process."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress

from tests.standins.discord import DiscordStandIn
from tests.standins.slack import SlackStandIn

PATIENCE = 120  # Only ever spent by a test that is failing.


@asynccontextmanager
async def confidant(environment, *arguments, **options):
    """Yield the process, with pipes unless `options` say otherwise, and kill it if it is left running."""
    options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | options
    command = (sys.executable, "-m", "adapters.cli", *arguments)
    process = await asyncio.create_subprocess_exec(*command, env=environment, **options)
    try:
        async with asyncio.timeout(PATIENCE):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


@asynccontextmanager
async def on_both_platforms(environment):
    """Yield the stand-ins for Discord and Slack, and a `confidant run` that is pointed at them."""
    direct = {name: value for name, value in environment.items() if not name.lower().endswith("_proxy")}
    async with (
        DiscordStandIn() as discord,
        SlackStandIn() as slack,
        confidant(discord.environment | slack.environment | direct, "run") as process,
    ):
        yield discord, slack, process


async def logged(process, words):
    """Return the log, up to the line that has these words."""
    log = ""
    while words not in log:
        line = await process.stderr.readline()
        assert line, log
        log += line.decode()
    return log


class Screen:
    def __init__(self, process, descriptor):
        self.process, self._descriptor, self._written = process, descriptor, b""

    @property
    def text(self):
        return self._written.decode(errors="replace")

    def type(self, line):
        os.write(self._descriptor, f"{line}\n".encode())

    async def shows(self, text):
        while text not in self.text:
            await asyncio.sleep(0.01)
            with suppress(BlockingIOError):
                self._written += os.read(self._descriptor, 65536)


@asynccontextmanager
async def terminal(environment, *arguments):
    """Yield the screen of a process that runs on a pseudo-terminal."""
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    environment = {**environment, "TERM": "xterm", "COLUMNS": "80", "LINES": "12"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    try:
        async with confidant(environment, *arguments, **streams, start_new_session=True) as process:
            yield Screen(process, ours)
    finally:
        os.close(ours)
        os.close(theirs)
