import pytest

from tests.standins.discord import HISTORY, SERVER, VIEW, deny


@pytest.fixture
def heard(server, core, model):
    """Whether the model is told Ana's birthday when it is asked for."""

    async def heard(channel, asker="ana"):
        await core.settle()
        await server.mention(asker, channel, "When is Ana's birthday?")
        return "14 March" in model.last_prompt

    return heard


async def tell(server, channel):
    await server.mention("ana", channel, "My birthday is 14 March")


async def test_a_birthday_told_in_a_dm_stays_there(server, heard):
    await tell(server, server.dm("ana"))
    assert not await heard(server.general)
    assert not await heard(server.general, asker="ben")
    assert not await heard(server.dm("ben"), asker="ben")
    assert await heard(server.dm("ana"))


async def test_what_is_said_in_the_open_follows_only_its_speaker(server, heard):
    await tell(server, server.general)
    assert not await heard(server.random, asker="ben")
    assert await heard(server.random)


async def test_a_private_channel_keeps_what_is_said_in_it(server, heard):
    await tell(server, server.staff)
    assert not await heard(server.general)
    assert await heard(server.dm("ana"))


async def test_a_forum_post_is_as_open_as_its_forum(server, heard):
    await tell(server, await server.thread(server.forum))
    assert await heard(server.general)


async def test_a_public_thread_is_as_private_as_its_channel(server, heard):
    await tell(server, await server.thread(server.staff))
    assert not await heard(server.general)
    assert await heard(server.staff)


async def test_a_private_thread_keeps_secrets_from_its_own_channel(server, heard):
    thread = await server.thread(server.general, private=True)
    await tell(server, thread)
    assert not await heard(server.general)
    assert await heard(thread)


async def test_shutting_one_member_out_of_a_channel_keeps_its_past_inside(server, heard):
    await tell(server, server.general)
    await server.set_overwrites(server.general, deny(server.user("ben")["id"], member=True))
    assert not await heard(server.random)


async def test_putting_the_whole_server_behind_a_role_keeps_each_channels_past_inside(server, heard):
    await tell(server, server.general)
    await server.set_everyone(0)
    assert not await heard(server.random)


CLOSINGS = {
    "age": lambda server, channel: server.restrict_by_age(channel),
    "overwrite": lambda server, channel: server.set_overwrites(channel, deny(SERVER, permissions=HISTORY)),
    "role": lambda server, _: server.set_everyone(VIEW),
}


@pytest.mark.parametrize("close", CLOSINGS.values(), ids=CLOSINGS)
@pytest.mark.parametrize("said_before", [False, True])
async def test_an_age_limit_or_a_hidden_history_keeps_a_channels_words_inside(
    server, heard, close, said_before
):
    if said_before:
        await tell(server, server.general)
    await close(server, server.general)
    if not said_before:
        await tell(server, server.general)
    assert not await heard(server.random)
    assert await heard(server.general)


async def test_a_post_in_an_age_restricted_forum_stays_there(server, heard):
    await server.restrict_by_age(server.forum)
    await tell(server, await server.thread(server.forum))
    assert not await heard(server.general)


async def test_opening_a_channel_does_not_let_its_past_out(server, heard):
    await tell(server, server.staff)
    await server.set_overwrites(server.staff)
    assert not await heard(server.general)


async def test_a_channel_that_cannot_be_looked_up_is_told_nothing(server, heard):
    await tell(server, server.general)
    thread = await server.thread(server.random, announced=False)
    server.refusals["read_channel"] = 403
    assert not await heard(thread)
    server.refusals.clear()
    assert await heard(thread)


async def test_a_group_dm_is_not_a_persons_own_dm(server, heard):
    group = server.group_dm("ana", "ben")
    await server.slash("ana", group, "remember", "My birthday is 14 March")
    assert not await heard(server.general)
    assert await heard(server.dm("ana"))


async def test_a_command_written_as_a_follow_up_is_not_stored(server, heard):
    thread = await server.thread(server.general)
    await server.mention("ana", thread, "hello")
    answer = await server.answer_to(server.write("ana", thread, "/forget 14 March"))
    assert "/ menu" in answer["content"]
    assert not await heard(thread)
