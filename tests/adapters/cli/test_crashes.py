"""Whoever a crash leaves waiting is told so at the next start, once."""

import asyncio
import time

import pytest

from bot.policy import answering
from bot.policy.answering import SORRY
from memory.store import unanswered
from tests.process import confidant, logged, on_both_platforms
from tests.standins.discord import BOT as DISCORD_BOT
from tests.standins.model import Gate
from tests.standins.slack import BOT


async def test_a_kill_is_followed_by_one_apology_where_each_answer_would_have_gone(environment, model):
    async with on_both_platforms(environment) as (discord, slack, process):
        slack.add_user("UANA", "ana")
        slack.add_channel("CGENERAL", "general", ["UANA"])
        await asyncio.gather(discord.connected(), slack.until(lambda: slack.connected))
        await discord.direct("ben", "This one is answered")
        gates = [Gate() for _ in range(4)]
        model.say(*([gate] for gate in gates))
        await discord.say("ana", discord.dm("ana"), "Hello")
        await discord.say("ana", discord.general, f"<@{DISCORD_BOT}> Hello")
        await slack.say("UANA", slack.dm("UANA"), "Hello")
        asked = await slack.say("UANA", "CGENERAL", f"<@{BOT}> Hello")
        await asyncio.gather(*(gate.reached.wait() for gate in gates))
        process.kill()
        await process.wait()

        direct = {name: value for name, value in environment.items() if not name.lower().endswith("_proxy")}
        for _ in range(2):
            async with confidant(discord.environment | slack.environment | direct, "run") as process:
                log = await logged(process, "Connected to")
                await logged(process, "Connected to Slack" if "to Discord" in log else "Connected to Discord")
                await discord.until(
                    lambda: sum("interrupted" in post["content"] for post in discord.posts) > 1
                )
                await slack.until(lambda: sum(post.text == SORRY for post in slack.posts) > 1)
                await discord.direct("ben", "Are you back?")
                process.terminate()
                await process.communicate()
        on_discord = [post["channel_id"] for post in discord.posts if "interrupted" in post["content"]]
        assert on_discord == [discord.dm("ana"), discord.general]
        on_slack = {(post.channel, post.body.get("thread_ts")) for post in slack.posts if post.text == SORRY}
        assert on_slack == {(slack.dm("UANA"), None), ("CGENERAL", asked["ts"])}
        assert sum(post.text == SORRY for post in slack.posts) == 2


async def cut_short(chat, model, **line):
    model.say([gate := Gate()])
    asking = asyncio.create_task(chat.direct("ana", "Hello", id="asked", **line))
    await gate.reached.wait()
    asking.cancel()
    await asyncio.wait([asking])


@pytest.mark.both_databases
@pytest.mark.parametrize("paused", [False, True])
async def test_the_terminal_says_sorry_on_that_users_next_line(start_chat, model, paused):
    chat = await start_chat()
    await chat.direct("ana", "/memory pause" if paused else "/memory list")
    await cut_short(chat, model)
    chat = await start_chat()
    for user, notices in (("ben", []), ("ana", [SORRY]), ("ana", [])):
        assert (await chat.direct(user, "/memory list")).notices == notices


@pytest.mark.parametrize("cause", ["old", "deleted"])
async def test_no_apology_comes_for_a_message_that_is_old_or_deleted(start_chat, model, monkeypatch, cause):
    chat = await start_chat()
    await cut_short(chat, model)
    if cause == "old":
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + unanswered.RECENT_SECONDS)
    else:
        await chat.send(user="ana", delete="asked")
    assert (await (await start_chat()).direct("ana", "/memory list")).notices == []


@pytest.mark.both_databases
async def test_a_replica_says_sorry_only_once_the_one_that_was_answering_has_died(
    start_chat, model, monkeypatch
):
    monkeypatch.setattr(answering, "RENEW_SECONDS", 0.01)
    chat = await start_chat()
    services, now = chat.core.services, time.time
    other = answering.Answering(services.database, services.platforms, services.languages)
    model.say([gate := Gate()])
    asking = asyncio.create_task(chat.direct("ana", "Hello"))
    await gate.reached.wait()
    monkeypatch.setattr(time, "time", lambda: now() + 2 * unanswered.LEASE_SECONDS)
    while await unanswered.abandoned(services.database):  # Until its lease is renewed.
        await asyncio.sleep(0.01)
    await other.apologise("console")
    assert not services.platforms["console"].late_replies

    asking.cancel()
    await asyncio.wait([asking])
    monkeypatch.setattr(time, "time", lambda: now() + 20 * unanswered.LEASE_SECONDS)
    await other.apologise("console")
    assert services.platforms["console"].late_replies == {"ana": [SORRY]}
