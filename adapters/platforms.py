"""The platforms that `confidant run` can serve, in the order in which setup and doctor take them."""

from adapters import discord, slack

PLATFORMS = [discord.DECLARATION, slack.DECLARATION]
