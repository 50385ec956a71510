"""The workspace that the bot is installed in."""

from dataclasses import dataclass
from typing import Self

from slack_sdk.web.async_slack_response import AsyncSlackResponse

SYSTEM_USERS = frozenset({"USLACKBOT", "USLACK"})  # The authors of Slack's own notices.


@dataclass(frozen=True, kw_only=True)
class Workspace:
    team: str
    org: str  # Empty outside Enterprise Grid.
    url: str
    bot_user: str
    bot_id: str

    @classmethod
    def from_auth_test(cls, answer: AsyncSlackResponse) -> Self:
        return cls(
            team=answer.get("team_id") or "",
            org=answer.get("enterprise_id") or "",
            url=(answer.get("url") or "https://slack.com").rstrip("/"),
            bot_user=answer.get("user_id") or "",
            bot_id=answer.get("bot_id") or "",
        )

    @property
    def home(self) -> str:
        """Return the id within which user ids are unique: the org's, else the team's."""
        return self.org or self.team

    @property
    def spaces(self) -> set[str]:
        """Return the spaces of its channels and of its DMs, which differ in Enterprise Grid."""
        return {self.team, self.home}

    def link(self, channel: str, ts: str, thread: str) -> str:
        """Build a message's permalink without an API call."""
        link = f"{self.url}/archives/{channel}/p{ts.replace('.', '')}"
        return f"{link}?thread_ts={thread}&cid={channel}" if thread else link
