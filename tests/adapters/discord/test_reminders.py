"""Reminders come by DM."""

from tests.chat import make_reminders_due


async def test_a_due_reminder_is_sent_once_by_dm(server, core):
    assert (await server.slash("ana", server.general, "memory remind", "in 2 hours tell @everyone")).private
    await make_reminders_due(core)
    await server.until(lambda: server.posts)
    await core.settle()
    (post,) = server.posts
    assert post["channel_id"] == server.dm("ana")
    assert post["content"] == "Reminder: tell @\N{ZERO WIDTH SPACE}everyone"


async def test_with_dms_closed_the_next_command_says_so(server, core):
    server.refusals["post"] = 403
    await server.slash("ana", server.general, "memory remind", "in 2 hours tea")
    await make_reminders_due(core)
    await core.settle()
    answer = await server.slash("ana", server.general, "memory list")
    await server.until(lambda: "could not send you a reminder" in answer.messages[-1]["content"])
    assert "could not send by DM" in (await server.slash("ana", server.general, "memory reminders")).text
    assert not server.posts
