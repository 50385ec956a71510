"""Reads Slack's user object."""

from dataclasses import dataclass

from adapters.slack.api import Payload
from adapters.slack.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    teams: frozenset[str]  # Several in Enterprise Grid.
    home: str
    in_org: bool  # Whether `home` is an org.
    admin: bool
    member: bool  # A full member of this very workspace.
    outsider: bool  # A guest, or a member of another organisation.
    timezone: str | None
    locale: str | None  # None if Slack was not asked for it, and empty if it has none.


def profile_from(user: Payload, ours: Workspace) -> Profile:
    names = user.get("profile") or {}
    team = user.get("team_id") or ours.team
    org = (user.get("enterprise_user") or {}).get("enterprise_id") or user.get("enterprise_id")
    local = team in (ours.team, ours.org)
    listed = (user.get("enterprise_user") or {}).get("teams") or ()
    teams = frozenset({team, *listed} if listed or not local else {ours.team})
    joined = ours.team in teams
    home = ours.home if local else org or team
    guest = user.get("is_restricted") or user.get("is_ultra_restricted") or user.get("is_stranger")
    can_read = not (user.get("deleted") or user.get("is_bot"))
    name = names.get("display_name") or names.get("real_name") or user.get("real_name") or user.get("name")
    return Profile(
        name=name or "",
        teams=teams,
        home=home,
        in_org=home in (org, ours.org),
        admin=local and joined and bool(user.get("is_admin") or user.get("is_owner")),
        member=joined and can_read and not guest,
        outsider=can_read and bool(guest or home != ours.home),
        timezone=user.get("tz") or None,
        locale=user.get("locale"),
    )
