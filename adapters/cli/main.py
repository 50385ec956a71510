"""The command line."""

import asyncio
import logging
import sys
from typing import Annotated

import typer

from adapters.cli import logs, serving, upkeep
from adapters.cli.wiring import open_core
from adapters.console import interactive, json_lines
from bot.settings import load_settings
from memory.errors import SetupError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def start(context: typer.Context) -> None:
    """A bot that remembers each person and keeps their confidences.

    With no command it runs the bot or, if no token is set, the terminal chat.
    """
    if context.invoked_subcommand is None:
        if serving.configured_platforms(load_settings()):
            run()
        else:
            chat()


@app.command()
def run() -> None:
    """Run the bot on every platform that has tokens."""
    settings = logs.started(logging.INFO)
    if not (platforms := serving.configured_platforms(settings)):
        raise SetupError(
            "No token is set: run `confidant setup`, put DISCORD_TOKEN, or SLACK_BOT_TOKEN and SLACK_APP_TOKEN, "
            "in .env, or try `confidant chat`."
        )
    asyncio.run(serving.serve(settings, platforms))


@app.command()
def worker() -> None:
    """Run only the background jobs, beside replicas that share PostgreSQL and Qdrant."""
    asyncio.run(serving.serve(logs.started(logging.INFO), ()))


@app.command()
def chat(
    json: Annotated[bool, typer.Option("--json", help="Read and write JSON lines, for scripts.")] = False,
    user: Annotated[str, typer.Option(help="Whom to chat as.")] = "user",
) -> None:
    """Chat with the bot in this terminal."""

    async def talk() -> None:
        async with open_core(logs.started()) as core:
            await (json_lines.serve(core) if json else interactive.serve(core, user))

    asyncio.run(talk())


for command in (upkeep.reindex, upkeep.backup, upkeep.restore, upkeep.jobs):
    app.command()(command)


def main() -> None:
    try:
        app()
    except SetupError as error:
        sys.exit(str(error))
