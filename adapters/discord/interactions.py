"""Slash commands and buttons: acknowledged at once, and answered privately."""

import logging
from collections.abc import Mapping
from typing import Any

import discord

from adapters.discord.commands import as_typed
from adapters.discord.failures import CALL_FAILURES, describe
from adapters.discord.places import Places
from adapters.discord.reading import person_of
from adapters.discord.rendering import render
from bot.commands.table import COMMANDS
from bot.core import Core
from bot.events import Command, Press, Reply

log = logging.getLogger(__name__)

ANSWERED = (discord.InteractionType.application_command, discord.InteractionType.component)


async def answer(interaction: discord.Interaction, core: Core, places: Places) -> None:
    if interaction.type not in ANSWERED:
        return
    try:
        # Nothing is done unless this succeeds, because the person could not be told of it.
        await _acknowledge(interaction)
        if reply := await _ask(interaction, core, places):
            await _show(interaction, reply)
    except CALL_FAILURES as error:
        log.warning("Could not answer Discord interaction %s (%s).", interaction.id, describe(error))


async def _acknowledge(interaction: discord.Interaction) -> None:
    """Discord allows three seconds for this, and it fixes who sees the answer."""
    # A button on a private message rewrites that message. On a public one it must open a new one.
    in_place = interaction.message is not None and interaction.message.flags.ephemeral
    await interaction.response.defer(ephemeral=True, thinking=not in_place)


async def _ask(interaction: discord.Interaction, core: Core, places: Places) -> Reply | None:
    person = person_of(interaction.user)
    place = await places.of_interaction(interaction, person)
    admin = interaction.permissions.manage_guild or interaction.permissions.administrator
    event_id = str(interaction.id)
    data: Mapping[str, Any] = interaction.data or {}
    if interaction.type is discord.InteractionType.component:
        button = data["custom_id"]
        return await core.press(Press(person=person, place=place, id=event_id, admin=admin, button=button))
    text = as_typed(data, COMMANDS)
    return await core.command(Command(person=person, place=place, id=event_id, admin=admin, text=text))


async def _show(interaction: discord.Interaction, reply: Reply) -> None:
    for index, part in enumerate(render(reply)):
        # discord.py cannot switch previews off in this edit. Escaped text has none; a model's may.
        if index == 0 and not reply.markdown:
            await interaction.edit_original_response(content=part.content, view=part.view)
        else:
            await interaction.followup.send(
                part.content, view=part.view or discord.utils.MISSING, ephemeral=True, suppress_embeds=True
            )
