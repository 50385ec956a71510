"""Asks the setup questions, section by section."""

import asyncio
import re
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from adapters.cli import invocation
from adapters.cli.doctor import allow_list
from adapters.cli.doctor.check import LimitationError
from adapters.cli.setup import model, validation
from adapters.cli.setup.env_file import EnvFile
from adapters.cli.setup.questions import UNSET, Questions, on_terminal, say
from adapters.cli.setup.validation import in_effect
from bot.settings import DEFAULT_PERSON_BUDGET
from memory.errors import SetupError
from memory.index.embedder import DEFAULT_MODEL, MULTILINGUAL_MODEL

T = TypeVar("T")


def run() -> None:
    """Ask every question, and only then write `.env`."""
    questions = Questions(in_effect(EnvFile.read()))
    say(
        f"Enter skips a question, or keeps what is [set]. {UNSET} removes it. Tokens do not show as you type."
    )
    try:
        for section in (_discord, _slack, model.ask, _limits, _languages):
            say()
            section(questions)
    except (EOFError, KeyboardInterrupt):
        raise SetupError("\nSetup stopped before its last question, so .env is as it was.") from None
    file = EnvFile.read().changed(questions.answers)
    file.write()
    say(f"\nWrote .env, which only you can read. Confidant finds it when started in {Path.cwd()}.")
    _warn(file, questions.answers)
    confidant = invocation.command()
    say(f"Next, `{confidant} doctor` checks everything, and `{confidant}` starts the bot.")


def _discord(questions: Questions) -> None:
    def check(token: str) -> None:
        from adapters.discord import diagnosis  # A platform's library is loaded only if it is used.

        call = diagnosis.application(token, questions.settings.discord_api_url)
        if application := _check_online(call, questions.problems.get("DISCORD_API_URL")):
            say(f"  Discord accepts it, for {application.name}. Invite the bot to your server:")
            say(f"  {application.invite_link}")
            if not application.reads_messages:
                say(f"  {diagnosis.INTENT_IS_OFF}")

    say("Discord: create an application at https://discord.com/developers/applications")
    say("Under Bot, turn on Message Content Intent, then press Reset Token.")
    questions.ask("DISCORD_TOKEN", "Discord bot token", check)


def _slack(questions: Questions) -> None:
    from adapters.slack import diagnosis

    settings, bad_address = questions.settings, questions.problems.get("SLACK_API_URL")

    def check_bot_token(token: str) -> None:
        if installation := _check_online(diagnosis.installation(token, settings.slack_api_url), bad_address):
            say(f"  Slack accepts it, for {installation.workspace}.")
            if installation.scope_problem:
                say(f"  {installation.scope_problem}")

    def check_app_token(token: str) -> None:
        _check_online(diagnosis.check_app_token(token, settings.slack_api_url), bad_address)

    def token_unless_link(answer: str) -> str | None:
        if answer != "?":
            return answer
        say(diagnosis.creation_link(settings.slack_prefix, settings.language))
        return None

    if on_terminal():  # The link would fill the screen, even for those who have no Slack.
        say("Slack: type ? and Enter for a long link that creates the app.")
    else:
        say("Slack: this link creates the app.")
        say(diagnosis.creation_link(settings.slack_prefix, settings.language))
    say("Install the app, then copy the token from OAuth & Permissions.")
    questions.ask("SLACK_BOT_TOKEN", "Slack bot token (xoxb-)", check_bot_token, token_unless_link)
    say("Under Basic Information, generate an app-level token with the connections:write scope.")
    questions.ask("SLACK_APP_TOKEN", "Slack app-level token (xapp-)", check_app_token)


def _check_online(call: Coroutine[Any, Any, T], bad_address: str | None) -> T | None:
    """Return the check's result, or None if it cannot be made, so that setup works offline."""
    if bad_address:
        call.close()
        say(f"  Kept without a check. {bad_address}.")
        return None
    try:
        return asyncio.run(call)
    except ConnectionError as error:
        say(f"  Kept without a check. {error}")
        return None


def _limits(questions: Questions) -> None:
    say("Budgets cap what the model may cost, in tokens a day.")
    say(f"Each person on Discord or Slack has {DEFAULT_PERSON_BUDGET:,} unless you give a number, or off.")
    questions.ask("CONFIDANT_PERSON_BUDGET", "Budget for each person, such as 100000", convert=_tokens_or_off)
    questions.ask(
        "CONFIDANT_SPACE_BUDGET", "Budget for each server or workspace, such as 2000000", convert=_tokens
    )
    say("With no allow list, the bot serves your own servers and workspace, and their members' DMs.")
    say("A list takes the place of that, so name all that it should serve.")
    questions.ask("CONFIDANT_ALLOW", "Allow list, such as space:123, role:456, person:U01", convert=_allowed)
    if questions.settings.allow:
        try:
            say(f"  {asyncio.run(allow_list.examine(questions.settings))}")
        except LimitationError as warning:
            say(f"  {warning}")


def _tokens_or_off(answer: str) -> str:
    return "off" if answer.lower() in ("off", "none") else _tokens(answer)


def _tokens(answer: str) -> str:
    """Return a budget without its thousands separators."""
    if answer.lower() in ("off", "none"):
        return UNSET
    if not re.fullmatch(r"[0-9]+|[0-9]{1,3}([,. _][0-9]{3})+", answer):
        raise SetupError("Type a whole number of tokens, such as 100000, or press Enter.")
    return re.sub(r"[^0-9]", "", answer)


def _allowed(answer: str) -> str:
    """Return the list, or no list for the words that would otherwise be read as somebody's id."""
    return UNSET if answer.lower() in ("everyone", "anyone", "all", "none", "*") else answer


def _languages(questions: Questions) -> None:
    current = questions.values.get("CONFIDANT_EMBEDDING_MODEL") or DEFAULT_MODEL
    if questions.values.get("CONFIDANT_EMBEDDING_URL") or current not in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        say("Languages: the embedder that you set in CONFIDANT_EMBEDDING_MODEL stays.")
        return
    say("Languages: the default embedder knows English. A larger, slower one knows about 50 languages.")
    before = "1" if current == DEFAULT_MODEL else "2"
    choice = questions.choose(
        "Which do people write in? 1 for English only, 2 for others too", ("1", "2"), before
    )
    if choice != before:
        questions.answers["CONFIDANT_EMBEDDING_MODEL"] = MULTILINGUAL_MODEL if choice == "2" else ""
        say("  The next start downloads that embedder if need be, and rebuilds the index.")


def _warn(file: EnvFile, answers: dict[str, str]) -> None:
    """Say what will keep the written settings from working."""
    values, environment = in_effect(file), validation.from_environment()
    for problem in validation.validate_each(values)[1].values():
        say(f"{problem}: correct it in the environment or .env.")
    for name, answer in answers.items():
        if environment.get(name, answer) != answer:
            say(f"{name} is also set in the environment, which wins over .env: unset it there.")
    if bool(values.get("SLACK_BOT_TOKEN")) != bool(values.get("SLACK_APP_TOKEN")):
        say("Slack needs both of its tokens: run setup again to add the other, or to remove this one.")
    if lines := file.lines_docker_misreads:
        numbers = ", ".join(map(str, lines))
        say(f"For `docker run --env-file`, rewrite as plain NAME=value these lines of .env: {numbers}.")
