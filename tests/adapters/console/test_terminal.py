"""`confidant` in a terminal, as a real process wherever that makes a difference."""

import json
import sys

import pytest

from adapters.cli.main import main
from adapters.console.events import Session
from adapters.console.json_lines import answer_line
from tests.process import confidant

KEYS = {"reply", "reply_id", "private", "buttons", "notices", "memories"}


async def test_json_chat_answers_each_line_as_it_comes_and_outlives_bad_ones(environment):
    async with confidant(environment, "chat", "--json") as process:

        async def send(line):
            process.stdin.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
            return json.loads(await process.stdout.readline())

        saved = await send({"text": "/remember Prefers Scala", "id": "1"})
        assert set(await send(b"{not json")) == {"error"}
        assert "1 MB" in (await send({"text": "x" * 3_000_000}))["error"]
        settled = await send({"settle": True})
        chatter = await send({"text": "Morning", "channel": "general", "addressed": False})
        asked = await send({"text": "Do I prefer Scala?"})
        rest, _ = await process.communicate(b"")

    assert (process.returncode, rest) == (0, b"")
    assert all(set(answer) == KEYS for answer in (saved, settled, chatter, asked))
    assert saved["private"]
    assert "Everywhere" in saved["buttons"]
    assert settled["reply"] is chatter["reply"] is chatter["reply_id"] is None
    assert asked["reply"] == "Noted."
    assert asked["reply_id"]
    assert {"kind": "fact", "text": "Prefers Scala", "source": "1"} in asked["memories"]


async def test_a_bad_line_is_told_what_is_wrong(core):
    session = Session(core)
    for line, cause in {
        b"": "JSON",
        b"[]": "object",
        b"{}": "text",
        b"\xff": "UTF-8",
        b'{"txet": "hi"}': "txet",
        b'{"text": "hi", "at": "yesterday"}': "at:",
        b'{"text": "hi", "channel": "general", "access": "secret"}': "access",
        b'{"text": "hi", "settle": true}': "one of",
        b'{"press": "Forget"}': "button",
    }.items():
        assert cause in (await answer_line(session, line))["error"]


async def test_a_channel_is_external_until_stated_and_then_as_last_stated(chat):
    await chat.mention("ana", "general", "/remember Prefers Scala")
    question = {"user": "ana", "channel": "random", "text": "Do I prefer Scala?"}
    assert "Prefers Scala" not in (await chat.send(**question)).texts
    assert "Prefers Scala" in (await chat.send(**question, access="open")).texts
    assert "Prefers Scala" in (await chat.send(**question)).texts


async def test_piped_chat_takes_messages_commands_and_buttons(environment, model):
    model.say("[bold]Scala[/bold]\x1b[2J, of course.")
    lines = ["/remember Prefers Scala", "", "x" * 2_000_000, "What do I like?", "/forget all", "forget"]
    async with confidant(environment, "chat") as process:
        out, errors = await process.communicate("\n".join([*lines, "/memory list"]).encode())
    assert process.returncode == 0
    assert b"[bold]Scala[/bold]" in out
    assert b"\x1b" not in out
    assert b"no facts" in out.strip().splitlines()[-1]
    assert b"1 MB" in errors
    assert "Prefers Scala" in model.prompts[0]


async def test_a_second_process_is_told_that_the_folder_is_in_use_and_harms_nothing(chat, environment):
    await chat.direct("ana", "/remember Prefers Scala")
    async with confidant(environment, "chat", "--json") as process:
        out, errors = await process.communicate(b"")
    assert process.returncode != 0
    assert out == b""
    (sentence,) = errors.decode().splitlines()
    assert "in use" in sentence
    assert "CONFIDANT_DATA_DIR" in sentence
    assert (await chat.direct("ana", "/memory search Scala")).texts == ["Prefers Scala"]


@pytest.mark.parametrize(
    ("command", "dotenv", "named"),
    [
        ("run", "", "DISCORD_TOKEN"),
        ("chat", "CONFIDANT_RATE_LIMIT=often", "CONFIDANT_RATE_LIMIT"),
        ("chat", "CONFIDANT_TIMEZONE=Mars/Olympus", "CONFIDANT_TIMEZONE"),
        ("chat", "CONFIDANT_MODEL_TIMEOUT=0", "CONFIDANT_MODEL_TIMEOUT"),
        ("chat", "OPENAI_BASE_URL=nowhere", "OPENAI_BASE_URL"),
        ("chat", "CONFIDANT_MODEL=reply", "OPENAI_API_KEY"),
        ("chat", "CONFIDANT_DATA_DIR=.env", "CONFIDANT_DATA_DIR"),
    ],
)
def test_a_missing_token_or_a_bad_setting_exits_with_one_sentence(
    monkeypatch, tmp_path, command, dotenv, named
):
    (tmp_path / ".env").write_text(f"CONFIDANT_DATA_DIR=data\n{dotenv}\n")
    monkeypatch.setattr(sys, "argv", ["confidant", command])
    with pytest.raises(SystemExit) as stopped:
        main()
    # Python prints a text given to exit(), with no traceback, and returns 1.
    (sentence,) = stopped.value.code.splitlines()
    assert named in sentence
    assert ". " not in sentence
