"""Confidant on Discord."""

from adapters.discord.connection import serve

__all__ = ["serve"]
