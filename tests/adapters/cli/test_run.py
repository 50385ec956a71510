import asyncio
import json

import pytest

import adapters.discord.connection
import adapters.slack.connection
from adapters.cli import serving
from adapters.platforms import PLATFORMS
from bot.settings import Settings
from memory.errors import SetupError
from tests.process import logged, on_both_platforms
from tests.standins.discord import TOKEN
from tests.standins.model import Gate
from tests.standins.slack import APP_TOKEN, BOT_TOKEN


async def test_one_process_serves_both_platforms_and_stops_cleanly(environment, model, start_chat):
    async with on_both_platforms(environment) as (discord, slack, process):
        slack.add_user("UANA", "ana")
        output = asyncio.create_task(process.communicate())
        connected = asyncio.gather(discord.connected(), slack.until(lambda: slack.connected))
        await asyncio.wait([output, connected], return_when=asyncio.FIRST_COMPLETED)
        assert not output.done(), output.result()

        model.say("Hello on Discord.", "Hello on Slack.")
        assert "Hello on Discord." in (await discord.direct("ana", "My cat is called Miso"))["content"]
        await slack.say("UANA", slack.dm("UANA"), "What is my cat called?")
        await slack.until(lambda: any("Hello on Slack." in post.text for post in slack.posts))
        assert "Miso" not in model.last_prompt
        await discord.direct("ana", "What is my cat called?")
        assert "Miso" in model.last_prompt

        process.terminate()
        log = b"".join(await output).decode()

    assert process.returncode == 0, log
    unwanted = ("Traceback", "ERROR", "Unclosed", "Miso", TOKEN, APP_TOKEN, BOT_TOKEN)
    assert not [word for word in unwanted if word in log], log
    assert (await (await start_chat()).direct("ben", "Is the folder free again?")).reply == "Noted."


async def test_sigterm_finishes_the_replies_in_flight(environment, model):
    async with on_both_platforms(environment) as (discord, slack, process):
        slack.add_user("UANA", "ana")
        await asyncio.gather(discord.connected(), slack.until(lambda: slack.connected))
        model.say(
            [first := Gate(), "Late on Discord."], [second := Gate(), "Late on Slack."], "Just in time."
        )
        await discord.say("ana", discord.dm("ana"), "Hello")
        await first.reached.wait()
        await slack.say("UANA", slack.dm("UANA"), "Hello")
        await second.reached.wait()

        process.terminate()
        await slack.until(lambda: not slack.connected)
        assert "Just in time." in (await discord.direct("ben", "Are you leaving?"))["content"]
        first.open()
        second.open()
        _, log = await process.communicate()

    assert process.returncode == 0, log
    assert any("Late on Discord." in post["content"] for post in discord.posts)
    assert any("Late on Slack." in post.text for post in slack.posts)


async def test_a_rejected_token_spares_the_other_platform_and_a_second_signal_stops_at_once(
    environment, model
):
    changes = {"SLACK_BOT_TOKEN": "xoxb-wrong", "CONFIDANT_MODEL_TIMEOUT": "3600"}
    async with on_both_platforms(environment | changes) as (discord, _, process):
        await logged(process, "Slack rejected SLACK_BOT_TOKEN")
        await discord.connected()
        model.say([gate := Gate()])
        await discord.say("ana", discord.dm("ana"), "Hello")
        await gate.reached.wait()
        process.terminate()
        await logged(process, "Stopping")
        process.terminate()
        _, log = await process.communicate()
    assert process.returncode == 0, log
    assert b"Unclosed" not in log


async def test_with_no_platform_able_to_start_each_gets_a_sentence(environment):
    changes = {"DISCORD_TOKEN": "wrong", "SLACK_BOT_TOKEN": "xoxb-wrong", "CONFIDANT_LOG_FORMAT": "json"}
    async with on_both_platforms(environment | changes) as (_, _, process):
        _, log = await process.communicate()
    assert process.returncode == 1
    *_, first, second = (json.loads(line)["message"] for line in log.splitlines())
    assert first.startswith("Discord rejected")
    assert second.startswith("Slack rejected")


@pytest.mark.parametrize("platforms", [PLATFORMS[:1], PLATFORMS[:2]], ids=["alone", "beside another"])
async def test_a_platform_that_fails_is_retried_ever_more_slowly(variables, monkeypatch, caplog, platforms):
    failures, recovered = [SetupError("Unreachable."), KeyError("a secret"), OSError()], asyncio.Event()

    async def flaky(core, settings, on_connected):
        if len(platforms) == 1 and len(failures) == 3:
            on_connected(lambda: False)  # Alone, it is retried only if it once connected.
        if failures:
            raise failures.pop()
        recovered.set()
        await asyncio.Event().wait()

    async def steady(core, settings, on_connected):
        on_connected(lambda: True)
        await asyncio.Event().wait()

    monkeypatch.setattr(adapters.discord.connection, "serve", flaky)
    monkeypatch.setattr(adapters.slack.connection, "serve", steady)
    monkeypatch.setattr(serving, "FIRST_RETRY_SECONDS", 0.01)
    bot = asyncio.create_task(serving.serve(Settings(**variables), platforms))
    await asyncio.wait_for(recovered.wait(), 60)
    bot.cancel()
    await bot
    waits = [record.args[1] for record in caplog.records if "Trying again" in record.msg]
    assert waits == pytest.approx([0.01, 0.03, 0.09])
    assert "secret" not in caplog.text
