"""A Slack workspace on loopback: the Web API, Socket Mode and response URLs, with Slack's limits."""

from tests.standins.slack.limits import PING, broken_limit, broken_view
from tests.standins.slack.posts import Post
from tests.standins.slack.server import SlackStandIn
from tests.standins.slack.state import APP_TOKEN, BOT, BOT_TOKEN, PATIENCE, TEAM, RefusalError

__all__ = [
    "APP_TOKEN",
    "BOT",
    "BOT_TOKEN",
    "PATIENCE",
    "PING",
    "TEAM",
    "Post",
    "RefusalError",
    "SlackStandIn",
    "broken_limit",
    "broken_view",
]
