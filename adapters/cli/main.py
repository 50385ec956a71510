"""The command line."""

import asyncio
import logging
import sys
from typing import Annotated

import typer

from adapters.cli import evaluation, logs, serving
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
    logs.configure(logging.INFO)
    asyncio.run(serving.serve(load_settings()))


@app.command()
def chat(
    json: Annotated[bool, typer.Option("--json", help="Read and write JSON lines, for scripts.")] = False,
    user: Annotated[str, typer.Option(help="Whom to chat as.")] = "user",
) -> None:
    """Chat with the bot in this terminal."""

    async def talk() -> None:
        async with open_core(load_settings()) as core:
            await (json_lines.serve(core) if json else interactive.serve(core, user))

    logs.configure(logging.WARNING)
    asyncio.run(talk())


@app.command()
def reindex() -> None:
    """Rebuild the search index from the database. Stop the bot first."""

    async def rebuild() -> None:
        async with open_core(load_settings(), reindex=True):
            print("The index is rebuilt.")

    logs.configure(logging.WARNING)
    asyncio.run(rebuild())


@app.command("eval")
def evaluate(
    facts: Annotated[bool, typer.Option("--facts", help="List every fact that was stored.")] = False,
) -> None:
    """Test your learning model on a small bundled set. Your data is not touched."""
    logs.configure(logging.ERROR)  # The report counts the failed calls.
    report = asyncio.run(evaluation.evaluate(load_settings(), evaluation.bundled_cases()))
    print(*evaluation.lines(report, every_fact=facts), sep="\n")
    if report.calls and report.failures.total() == report.calls:
        raise SetupError("Every call failed, so the model was not measured.")


def main() -> None:
    try:
        app()
    except SetupError as error:
        sys.exit(str(error))
