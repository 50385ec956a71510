import json
import signal
from pathlib import Path

import jsonschema
import pytest

from adapters.slack import connection
from adapters.slack.connection import serve
from adapters.slack.manifest import manifest
from bot.core import COMMANDS
from bot.settings import Settings
from memory.errors import SetupError
from tests.process import confidant
from tests.standins.slack import APP_TOKEN, BOT_TOKEN

ROOT = Path(__file__).parents[3]
BUILT_IN = {"/status", "/remind", "/search", "/topic", "/invite", "/leave", "/mute", "/who", "/away", "/help"}


def test_the_manifest_is_valid_and_declares_our_commands_but_none_of_slacks():
    schema = json.loads((ROOT / "tests/specs/slack-manifest-1.0.0.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate(manifest(), schema)
    declared = {command["command"] for command in manifest()["features"]["slash_commands"]}
    assert declared == {spec.usage.split()[0] for spec in COMMANDS}
    assert not declared & BUILT_IN


@pytest.mark.parametrize(
    ("name", "value", "sentence"),
    [
        ("SLACK_BOT_TOKEN", None, "needs SLACK_BOT_TOKEN.*xoxb-"),
        ("SLACK_APP_TOKEN", None, "needs SLACK_APP_TOKEN.*xapp-"),
        ("SLACK_BOT_TOKEN", "xoxb-wrong", "rejected SLACK_BOT_TOKEN.*xoxb-"),
        ("SLACK_APP_TOKEN", "xapp-wrong", "rejected SLACK_APP_TOKEN.*connections:write"),
        ("SLACK_BOT_TOKEN", "“xoxb-wrong”", "SLACK_BOT_TOKEN holds a character"),
    ],
)
async def test_a_missing_or_wrong_token_is_named_with_its_fix(workspace, core, name, value, sentence):
    with pytest.raises(SetupError, match=sentence) as refusal:
        await serve(core, Settings(**workspace.environment | {name: value}))
    assert "wrong" not in str(refusal.value)


async def test_a_wrong_address_or_an_outage_is_not_blamed_on_the_token(workspace, core):
    with pytest.raises(SetupError, match=r"cannot be reached.*SLACK_API_URL"):
        await serve(core, Settings(**workspace.environment | {"SLACK_API_URL": f"http://{workspace.host}/x"}))
    workspace.broken["auth.test"] = "service_unavailable"
    with pytest.raises(SetupError, match="cannot be reached"):
        await serve(core, Settings(**workspace.environment))


async def test_a_blocked_socket_is_reported_without_its_ticket(workspace, core, monkeypatch, caplog):
    monkeypatch.setattr(connection, "SOCKET_SECONDS", 0.3)
    blocked = {"url": f"ws://{workspace.host}/blocked?ticket=hush"}
    monkeypatch.setattr(workspace, "_api_apps_connections_open", lambda _: blocked)
    with pytest.raises(SetupError, match="WebSockets"):
        await serve(core, Settings(**workspace.environment))
    assert "hush" not in caplog.text


async def test_an_address_without_its_slash_and_stray_variables_do_no_harm(
    workspace, core, connect, monkeypatch
):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "unused")
    monkeypatch.setenv("HTTPS_PROXY", f"http://{workspace.host}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    await connect(core, SLACK_API_URL=f"http://{workspace.host}/api")
    assert (await workspace.tell("UANA", "Hello")).text == "Noted."


async def test_the_log_says_when_the_app_is_uninstalled(slack, caplog):
    await slack.event({"type": "app_uninstalled"})
    assert "install the app again" in caplog.text


async def test_the_process_answers_and_stops_cleanly_on_sigterm(workspace, environment):
    async with confidant(environment | workspace.environment, "run") as process:
        assert (await workspace.ask("UANA", "CGENERAL", "I keep an axolotl")).text == "Noted."
        assert "Remembered" in (await workspace.run("UANA", "CGENERAL", "/remember Keeps an axolotl")).text
        process.send_signal(signal.SIGTERM)
        log = (await process.communicate())[1].decode()
    assert process.returncode == 0
    assert "Connected to Slack" in log
    assert not any(word in log for word in ("axolotl", BOT_TOKEN, APP_TOKEN, "Traceback", "WARNING", "ERROR"))


async def test_the_process_refuses_a_bad_token_in_one_sentence(workspace, environment):
    async with confidant(
        environment | workspace.environment | {"SLACK_APP_TOKEN": "xapp-x"}, "run"
    ) as process:
        (sentence,) = (await process.communicate())[1].decode().splitlines()
    assert process.returncode == 1
    assert sentence.startswith("Slack rejected SLACK_APP_TOKEN")


def test_the_manifest_has_the_home_tab_the_shortcuts_and_any_prefix():
    features = manifest("my-")["features"]
    assert features["app_home"]["home_tab_enabled"]
    assert [shortcut["callback_id"] for shortcut in features["shortcuts"]] == ["remember", "note", "why"]
    assert all(
        each["command"].startswith("/my-") and each["should_escape"] for each in features["slash_commands"]
    )
