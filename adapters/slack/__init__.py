"""Slack, through async Bolt over Socket Mode."""

from adapters.slack.connection import serve

__all__ = ["serve"]
