"""The same bot in simcord, a simulator written by others, which checks permissions and payloads."""

from types import SimpleNamespace

import discord
import pytest
import simcord

from adapters.discord.listeners import ConfidantClient
from bot.settings import Settings
from tests.standins.discord import PATIENCE

SERVER = 10**17


@pytest.fixture
async def core(start_core):
    """The simulator's application is public, and a stranger owns its server."""
    return await start_core(CONFIDANT_ALLOW=f"space:{SERVER}")


@pytest.fixture
async def world(core):
    env = simcord.Env(ConfidantClient(core, Settings(), lambda _: None), settle_timeout=PATIENCE)
    await env.start()
    try:
        guild = env.create_guild(id=SERVER)
        ana, ben = (guild.add_member(env.create_user(name)) for name in ("ana", "ben"))
        general = guild.create_text_channel("general")
        await env.settle()  # The bot introduces itself.
        yield SimpleNamespace(guild=guild, general=general, ana=ana, ben=ben, bot=env.bot.user.mention)
        assert not env.errors
    finally:
        await env.shutdown()


async def test_a_dm_is_remembered_there_and_nowhere_else(world, core, model):
    model.say("Good luck!")
    await world.ana.send_dm("I'm interviewing at Initech")
    _, answer, notice = world.ana.user.dm_channel.history()
    assert answer.content == "Good luck!"
    assert "/memory pause" in notice.content
    await core.settle()
    await world.ana.send(world.general, f"{world.bot} Where am I interviewing?")
    assert world.general.last_message.content == "Noted."
    assert "Initech" not in model.last_prompt
    await world.ana.send_dm("Where am I interviewing?")
    assert "Initech" in model.last_prompt


async def test_a_channel_hidden_from_one_member_keeps_its_secrets(world, core, model):
    staff = world.guild.create_text_channel(
        "staff", overwrites={world.ben: discord.PermissionOverwrite(view_channel=False)}
    )
    await world.ana.send(staff, f"{world.bot} The party for Ben is at Luigi's")
    await core.settle()
    await world.ana.send(world.general, f"{world.bot} Where is the party?")
    assert "Luigi" not in model.last_prompt


async def test_a_long_answer_is_accepted_and_can_be_replied_to(world, model):
    model.say("word " * 820, "Gladly.")
    await world.ana.send(world.general, f"{world.bot} Tell me everything")
    introduction, *exchange = world.general.history()
    assert "Three things to try" in introduction.content
    assert len(exchange) == 4
    await world.ben.send(world.general, "Shorter, please", reply_to=world.general.last_message)
    assert world.general.last_message.content == "Gladly."


async def test_a_fact_is_saved_listed_and_forgotten_in_private(world):
    saved = await world.ana.slash(world.general, "remember", text="Prefers Scala over Java")
    assert saved.ephemeral
    assert "Scala" in (await world.ana.slash(world.general, "memory list")).response.content
    assert "Scala" not in (await world.ben.slash(world.general, "memory list")).response.content
    preview = await world.ana.slash(world.general, "forget", words="Scala")
    await world.ana.click(preview.response, label="Forget")
    assert "Scala" not in (await world.ana.slash(world.general, "memory list")).response.content


async def test_a_message_is_remembered_from_its_menu_and_then_suggested(world):
    message = await world.ana.send(world.general, "I prefer Scala over Java")
    assert (await world.ana.context_menu(world.general, "Remember this", message)).ephemeral
    [choice] = await world.ana.autocomplete(world.general, "forget", "words", "sca")
    assert choice["value"] == "I prefer Scala over Java"
    assert await world.ben.autocomplete(world.general, "forget", "words", "sca") == []


async def test_the_panel_takes_the_longest_fact(world):
    await world.ana.slash(world.general, "remember", text="*_" * 1000)
    panel = await world.ana.slash(world.general, "memory panel")
    shown = await world.ana.click(panel.response, label="Change 1")
    assert shown.response.id == panel.response.id
    assert r"\*\_" * 1000 in shown.response.embeds[0].description
