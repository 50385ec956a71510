import asyncio

from tests.standins.discord import TOKEN, DiscordStandIn
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, SlackStandIn
from tests.test_terminal import confidant


async def test_one_process_serves_both_platforms_and_stops_cleanly(environment, model, start_chat):
    environment = {name: value for name, value in environment.items() if not name.lower().endswith("_proxy")}
    async with (
        DiscordStandIn() as discord,
        SlackStandIn() as slack,
        confidant(environment | discord.environment | slack.environment, "run") as process,
    ):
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
