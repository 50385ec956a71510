"""A platform's declaration is all that the command line needs."""

import asyncio
import io
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import SecretStr

from adapters.cli import serving
from adapters.common.checks import Check
from adapters.common.declaration import Adapter, Declaration
from adapters.platforms import PLATFORMS
from bot.settings import Settings
from memory.errors import SetupError


async def serve(core, settings, on_connected):
    raise SetupError("Pigeon has flown.")


async def check(settings):
    return "The loft is open."


def ask(questions):
    questions.ask("PIGEON_TOKEN", "Pigeon's ring")


@pytest.fixture
def pigeon(monkeypatch):
    monkeypatch.setattr("logging.disable", lambda: None)  # It would last into other tests.
    monkeypatch.setattr(Settings, "pigeon_token", None, raising=False)
    PLATFORMS.append(
        Declaration(
            name="pigeon",
            tokens=["PIGEON_TOKEN"],
            load=lambda: Adapter(serve, [Check("Pigeon loft", check)], ask),
            id_pattern="coo+",
            account_pattern="(?P<id>coo+)",
            account_usage="pigeon:ID",
        )
    )
    yield
    PLATFORMS.pop()


async def test_run_names_its_token_and_then_serves_it(pigeon, command, variables, monkeypatch):
    with pytest.raises(SetupError, match="SLACK_APP_TOKEN, or PIGEON_TOKEN"):
        await command("run")
    monkeypatch.setattr(Settings, "pigeon_token", SecretStr("ring"))
    settings = Settings(**variables)
    with pytest.raises(SetupError, match="Pigeon has flown"):
        await asyncio.wait_for(serving.serve(settings, serving.configured_platforms(settings)), 60)


async def test_doctor_runs_its_checks_and_knows_its_ids(pigeon, command):
    report = await command("doctor", CONFIDANT_MODEL="", CONFIDANT_ALLOW="person:cooo")
    assert "ok    Pigeon loft      The loft is open." in report
    assert "ok    Allow list" in report


async def test_setup_asks_its_questions(pigeon, command, monkeypatch):
    answers = "\n" * 3 + "ring\n" + "none\n" + "\n" * 4
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(answers.encode())))
    assert "Pigeon's ring: " in await command("setup")
    token, *added = Path(".env").read_text().splitlines()
    assert token == "PIGEON_TOKEN=ring"
    assert [line.partition("=")[0] for line in added] == ["CONFIDANT_KEY", "CONFIDANT_BACKUP_DIR"]


def test_the_command_starts_without_any_platforms_library(environment):
    script = "import sys, adapters.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert not {"discord", "slack_bolt", "slack_sdk"}.intersection(loaded)
