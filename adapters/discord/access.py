"""Who can read a server's channel, worked out from permissions alone.

Listing a channel's readers would need the privileged members intent, and would still go stale.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import discord

from memory.records import Access

VIEW = discord.Permissions(view_channel=True).value
CONNECT = discord.Permissions(connect=True).value
ADMINISTRATOR = discord.Permissions(administrator=True).value


@dataclass(frozen=True)
class Overwrite:
    allow: int = 0
    deny: int = 0


@dataclass(frozen=True, kw_only=True)
class ChannelRules:
    everyone: int  # The id of the @everyone role.
    roles: Mapping[int, int]  # Each role's permissions across the server.
    overwrites: Mapping[int, Overwrite]  # By the id of a role or a member.
    needed: int = VIEW  # What it takes to read the channel.

    def admits(self, role: int) -> bool:
        """Return whether a member with only this role can read the channel."""
        granted = self.roles[self.everyone] | self.roles[role]
        if granted & ADMINISTRATOR:
            return True
        for target in (self.everyone, role):
            overwrite = self.overwrites.get(target, Overwrite())
            granted = granted & ~overwrite.deny | overwrite.allow
        return granted & self.needed == self.needed


def access_from(rules: ChannelRules, base_role: int | None = None) -> Access:
    """Return a channel's access. `base_role` makes someone a member, and defaults to @everyone."""
    base = base_role or rules.everyone
    if rules.everyone not in rules.roles or base not in rules.roles:
        return Access.UNKNOWN
    if base != rules.everyone and rules.admits(rules.everyone):
        return Access.EXTERNAL
    shuts_someone_out = any(
        overwrite.deny & rules.needed
        for target, overwrite in rules.overwrites.items()
        if target != rules.everyone
    )
    return Access.OPEN if rules.admits(base) and not shuts_someone_out else Access.RESTRICTED


def rules_of(channel: discord.abc.GuildChannel) -> ChannelRules:
    is_voice = isinstance(channel, discord.VoiceChannel | discord.StageChannel)
    return ChannelRules(
        everyone=channel.guild.id,
        roles={role.id: role.permissions.value for role in channel.guild.roles},
        overwrites={
            target.id: Overwrite(*(permissions.value for permissions in overwrite.pair()))
            for target, overwrite in channel.overwrites.items()
        },
        # A voice channel shows its text chat only to those who may join it.
        needed=VIEW | CONNECT if is_voice else VIEW,
    )
