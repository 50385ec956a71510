"""Slack, through async Bolt over Socket Mode."""

from adapters.common.declaration import Adapter, Declaration
from adapters.slack.manifest import print_manifest

PLATFORM = "slack"


def _load() -> Adapter:
    from adapters.slack import connection, setup

    return Adapter(connection.serve, setup.CHECKS, setup.ask)


DECLARATION = Declaration(
    name=PLATFORM,
    tokens=["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"],
    load=_load,
    id_pattern=r"[A-Z][A-Z0-9]+",
    account_pattern=r"(?P<home>[TE][A-Z\d]+) *: *(?P<id>[UW][A-Z\d]+)",
    account_usage="slack:WORKSPACE:ID",
    commands={"manifest": print_manifest},
)
