"""Slash commands, buttons and forms, all answered privately."""

import logging
from collections.abc import Mapping
from typing import Any

import discord

from adapters.discord.attachments import attachments_of
from adapters.discord.commands import as_typed
from adapters.discord.failures import CALL_FAILURES, describe
from adapters.discord.forms import modal_of, typed_into
from adapters.discord.places import Places
from adapters.discord.reading import person_of
from adapters.discord.rendering import Part, escape, render
from bot.commands.table import COMMANDS
from bot.core import Core
from bot.events import OPENS_FORM, Command, Press, Reply

log = logging.getLogger(__name__)

ANSWERED = (
    discord.InteractionType.application_command,
    discord.InteractionType.component,
    discord.InteractionType.modal_submit,
)


async def answer(interaction: discord.Interaction, core: Core, places: Places, api_url: str | None) -> None:
    if interaction.type not in ANSWERED:
        return
    try:
        if not _opens_form(interaction):
            # Nothing is done unless this succeeds, because the person could not be told of it.
            await _acknowledge(interaction)
        event = await _event(interaction, places, api_url)
        reply = await (core.press(event) if isinstance(event, Press) else core.command(event))
        if reply and reply.form and not interaction.response.is_done():
            await interaction.response.send_modal(modal_of(reply.form))
        elif reply:
            await _show(interaction, reply)
    except CALL_FAILURES as error:
        log.warning("Could not answer Discord interaction %s (%s).", interaction.id, describe(error))


def _opens_form(interaction: discord.Interaction) -> bool:
    """`Press.opens_form`, before the place is looked up. A modal must be the very first response."""
    data: Mapping[str, Any] = interaction.data or {}
    return interaction.type is discord.InteractionType.component and data["custom_id"].endswith(OPENS_FORM)


async def _acknowledge(interaction: discord.Interaction) -> None:
    """Discord allows three seconds for this, and it fixes who sees the answer."""
    # A button on a private message rewrites that message. On a public one it must open a new one.
    message = interaction.message
    in_place = message is not None and (message.flags.ephemeral or interaction.context.dm_channel)
    await interaction.response.defer(ephemeral=True, thinking=not in_place)


async def _event(interaction: discord.Interaction, places: Places, api_url: str | None) -> Command | Press:
    person = person_of(interaction.user)
    data: Mapping[str, Any] = interaction.data or {}
    common: dict[str, Any] = {
        "person": person,
        "place": await places.of_interaction(interaction, person),
        "id": str(interaction.id),
        "admin": interaction.permissions.manage_guild or interaction.permissions.administrator,
        "attachments": attachments_of(data, api_url),
    }
    if interaction.type is discord.InteractionType.application_command:
        return Command(**common, text=as_typed(data, COMMANDS))
    return Press(**common, button=data["custom_id"], text=typed_into(data))


async def _show(interaction: discord.Interaction, reply: Reply) -> None:
    for index, part in enumerate(render(reply)):
        if not interaction.response.is_done():
            await interaction.response.send_message(part.content, ephemeral=True, **part.options())
        # discord.py cannot switch previews off in this edit. Escaped text has none; a model's may.
        elif index == 0 and not reply.markdown and not part.file:
            await interaction.edit_original_response(content=part.content, view=part.view)
        else:
            await _follow_up(interaction, part)


async def _follow_up(interaction: discord.Interaction, part: Part) -> None:
    try:
        await interaction.followup.send(part.content, ephemeral=True, **part.options())
    except discord.HTTPException as error:
        if part.file is None:
            raise
        log.warning("Could not upload a file to Discord (%s).", describe(error))
        apology = f"Discord would not take {part.file.name}. Try again in a DM with me."
        await _follow_up(interaction, Part(escape(apology)))
