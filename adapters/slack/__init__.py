"""Slack, through async Bolt over Socket Mode."""

from adapters.slack.service import serve

__all__ = ["serve"]
