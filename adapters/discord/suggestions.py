"""Autocomplete, from the person's own facts."""

import asyncio
import logging

import discord
from discord.app_commands import Choice

from adapters.discord.api import describe
from adapters.discord.commands import being_typed
from adapters.discord.events import person_of
from bot.core import Core

log = logging.getLogger(__name__)

SUGGESTION_SECONDS = 2  # Discord waits for three, and this answer cannot be deferred.


async def suggest(interaction: discord.Interaction, core: Core) -> None:
    try:
        async with asyncio.timeout(SUGGESTION_SECONDS):
            found = await core.suggest(person_of(interaction.user), *being_typed(interaction.data or {}))
    except Exception as error:
        log.warning("Could not find suggestions (%s).", describe(error))
        found = []
    await interaction.response.autocomplete([Choice(name=label, value=value) for label, value in found])
