import pytest

from adapters.discord.places import (
    ADMINISTRATOR,
    CONNECT,
    HISTORY,
    VIEW,
    ChannelRules,
    Overwrite,
    access_from,
)
from memory.records import Access

EVERYONE, VERIFIED, MUTED, ANA = 1, 2, 3, 4
ALLOW, DENY = Overwrite(allow=VIEW), Overwrite(deny=VIEW)


def channel(everyone=VIEW, verified=0, overwrites=None, needed=VIEW, history=HISTORY, **more):
    roles = {EVERYONE: everyone | history, VERIFIED: verified, MUTED: 0}
    return ChannelRules(everyone=EVERYONE, roles=roles, overwrites=overwrites or {}, needed=needed, **more)


@pytest.mark.parametrize(
    ("rules", "access"),
    [
        (channel(), Access.OPEN),
        (channel(everyone=0, overwrites={EVERYONE: ALLOW}), Access.OPEN),
        (channel(everyone=ADMINISTRATOR, overwrites={EVERYONE: DENY}), Access.OPEN),
        (channel(overwrites={MUTED: Overwrite(deny=CONNECT)}), Access.OPEN),
        (channel(everyone=0, verified=VIEW), Access.RESTRICTED),
        (channel(overwrites={EVERYONE: DENY, VERIFIED: ALLOW}), Access.RESTRICTED),
        (channel(overwrites={MUTED: DENY}), Access.RESTRICTED),
        (channel(overwrites={ANA: DENY}), Access.RESTRICTED),
        (channel(needed=VIEW | CONNECT), Access.RESTRICTED),
        (channel(age_restricted=True), Access.RESTRICTED),
        (channel(history=0), Access.RESTRICTED),
        (channel(history=0, overwrites={EVERYONE: Overwrite(allow=HISTORY)}), Access.OPEN),
        (channel(overwrites={EVERYONE: Overwrite(deny=HISTORY)}), Access.RESTRICTED),
        (channel(overwrites={MUTED: Overwrite(deny=HISTORY)}), Access.RESTRICTED),
        (ChannelRules(everyone=EVERYONE, roles={}, overwrites={}), Access.UNKNOWN),
    ],
)
def test_a_channel_is_open_only_if_no_member_is_shut_out(rules, access):
    assert access_from(rules) is access


@pytest.mark.parametrize(
    ("rules", "access"),
    [
        (channel(everyone=0, verified=VIEW), Access.OPEN),
        (channel(overwrites={EVERYONE: DENY, VERIFIED: ALLOW}), Access.OPEN),
        (channel(everyone=0, verified=VIEW, overwrites={EVERYONE: DENY}), Access.RESTRICTED),
        (channel(everyone=0, verified=VIEW, overwrites={MUTED: DENY}), Access.RESTRICTED),
        (channel(everyone=0, verified=VIEW, history=0), Access.RESTRICTED),
        (channel(everyone=0, verified=VIEW | HISTORY, history=0), Access.OPEN),
        (channel(), Access.EXTERNAL),
        (channel(history=0), Access.EXTERNAL),
        (channel(age_restricted=True), Access.EXTERNAL),
        (channel(overwrites={VERIFIED: DENY}), Access.EXTERNAL),
    ],
)
def test_behind_a_gate_only_the_verified_are_members(rules, access):
    assert access_from(rules, base_role=VERIFIED) is access


def test_a_deleted_base_role_leaves_access_unknown():
    assert access_from(channel(), base_role=99) is Access.UNKNOWN
