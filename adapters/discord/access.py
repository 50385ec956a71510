"""Works out who can read a server's channel, from permissions alone.

Listing a channel's readers would need the privileged members intent, and would still go stale.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import discord

from memory.records import Access, Place

VIEW = discord.Permissions(view_channel=True).value
HISTORY = discord.Permissions(read_message_history=True).value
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
    needed: int = VIEW  # What it takes to see a message as it arrives.
    age_restricted: bool = False

    def grants(self, role: int, permissions: int) -> bool:
        """Return whether a member with only this role has all these permissions in the channel."""
        granted = self.roles[self.everyone] | self.roles[role]
        if granted & ADMINISTRATOR:
            return True
        for target in (self.everyone, role):
            overwrite = self.overwrites.get(target, Overwrite())
            granted = granted & ~overwrite.deny | overwrite.allow
        return granted & permissions == permissions


def access_from(rules: ChannelRules, base_role: int | None = None) -> Access:
    """Return a channel's access. `base_role` makes someone a member, and defaults to @everyone."""
    base = base_role or rules.everyone
    if rules.everyone not in rules.roles or base not in rules.roles:
        return Access.UNKNOWN
    # Without the history, an outsider still sees whatever arrives while they watch.
    if base != rules.everyone and rules.grants(rules.everyone, rules.needed):
        return Access.EXTERNAL
    to_read_all = rules.needed | HISTORY
    shuts_someone_out = rules.age_restricted or any(
        overwrite.deny & to_read_all
        for target, overwrite in rules.overwrites.items()
        if target != rules.everyone
    )
    return Access.OPEN if rules.grants(base, to_read_all) and not shuts_someone_out else Access.RESTRICTED


def reads_history(user: discord.User | discord.Member, place: Place) -> bool:
    """Return whether the author of a message may read the past of its place. A thread goes by its channel."""
    if place.is_direct:
        return True
    if place.access is Access.UNKNOWN or not isinstance(user, discord.Member):
        return False
    channel = user.guild.get_channel(int(place.parent or place.channel))
    return channel is not None and channel.permissions_for(user).read_message_history


def is_full_member(user: discord.User | discord.Member, base_role: str | None) -> bool:
    """Return whether the user has the base role, and is neither a guest nor still being screened."""
    if not isinstance(user, discord.Member) or user.pending or user.flags.guest:
        return False
    return not base_role or int(base_role) == user.guild.id or user.get_role(int(base_role)) is not None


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
        age_restricted=getattr(channel, "nsfw", False),  # Every kind has it, but their base class does not.
    )
