import signal
import socket
from asyncio.subprocess import STDOUT

import pytest

from adapters.discord.connection import serve
from memory.errors import SetupError
from tests.process import confidant
from tests.standins.discord import TOKEN


@pytest.fixture
def dead_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DISCORD_TOKEN", "wrong"),
        ("DISCORD_TOKEN", "two\nlines"),
        ("DISCORD_API_URL", "http://127.0.0.1:{}/api/v10"),
        ("DISCORD_GATEWAY_URL", "ws://127.0.0.1:{}/gateway"),
    ],
)
async def test_a_failed_start_names_the_setting_to_check(core, settings, dead_port, caplog, name, value):
    with pytest.raises(SetupError, match=name):
        await serve(core, settings(**{name: value.format(dead_port)}))
    assert "Traceback" not in caplog.text


async def test_a_token_reset_while_the_bot_runs_is_reported(standin, running):
    async with running() as bot:
        await standin.hang_up(4004)
        with pytest.raises(SetupError, match="rejected DISCORD_TOKEN"):
            await bot


async def test_confidant_run_stops_on_sigterm_and_remembers(standin, environment, model):
    environment = {**environment, **standin.environment}
    for session in (1, 2):
        async with confidant(environment, "run", stderr=STDOUT) as process:
            await standin.connected(session)
            if session == 1:
                await standin.slash("ana", standin.dm("ana"), "remember", "Prefers Scala over Java")
            await standin.direct("ana", "What do I like?")
            assert "Scala" in model.last_prompt
            process.send_signal(signal.SIGTERM)
            output = (await process.communicate())[0].decode()
        assert process.returncode == 0
        assert not [word for word in ("Scala", "I like", TOKEN, "Traceback", "Unclosed") if word in output]


async def test_confidant_run_with_a_bad_token_says_one_sentence(standin, environment):
    environment = {**environment, **standin.environment, "DISCORD_TOKEN": "wrong"}
    async with confidant(environment, "run", stderr=STDOUT) as process:
        output = (await process.communicate())[0].decode()
    assert process.returncode != 0
    [sentence] = output.splitlines()
    assert "rejected DISCORD_TOKEN" in sentence
