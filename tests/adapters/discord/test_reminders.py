"""Reminders come by DM."""

from tests.chat import make_reminders_due
from tests.standins.model import calling


def buttons_of(post):
    return {
        button["label"]: button["custom_id"] for row in post["components"] for button in row["components"]
    }


async def test_a_due_reminder_is_sent_once_by_dm(server, core):
    assert (
        await server.slash("ana", server.general, "memory remind", "in 2 hours", "tell @everyone")
    ).private
    await make_reminders_due(core)
    await server.until(lambda: server.posts)
    await core.settle()
    (post,) = server.posts
    assert post["channel_id"] == server.dm("ana")
    assert post["content"] == "Reminder: tell @\N{ZERO WIDTH SPACE}everyone"


async def test_with_dms_closed_the_next_command_says_so(server, core):
    server.refusals["post"] = 403
    await server.slash("ana", server.general, "memory remind", "in 2 hours", "tea")
    await make_reminders_due(core)
    await core.settle()
    answer = await server.slash("ana", server.general, "memory list")
    await server.until(lambda: "could not send you a reminder" in answer.messages[-1]["content"])
    assert "could not send by DM" in (await server.slash("ana", server.general, "memory reminders")).text
    assert not server.posts


async def test_a_member_with_no_zone_is_asked_for_it_and_the_reminder_is_then_set(server):
    asked = await server.slash("ana", server.general, "memory remind", "tomorrow at 9am", "5 pm tea")
    assert "Which time zone are you in?" in asked.text
    assert "no reminders" in (await server.slash("ana", server.general, "memory reminders")).text
    done = await server.submit("ana", await server.press("ana", asked, "Name my time zone"), "India")
    assert "09:00 (Asia/Kolkata). I will tell you in private: 5 pm tea" in done.text


async def test_a_model_sets_none_for_a_member_with_no_zone(server, model):
    model.say(calling("set_reminder", when="2036-03-05T09:00", text="tea"), "All set!")
    post = await server.mention("ana", server.general, "Tea at nine please")
    assert "No reminder was set" in post["content"]
    assert "Set my time zone" in buttons_of(post)


async def test_one_that_repeats_is_stopped_by_its_button(server, core):
    await server.slash("ana", server.general, "memory timezone", "Berlin")
    await server.slash("ana", server.general, "memory remind", "every day at 9am", "tea")
    await make_reminders_due(core)
    await server.until(lambda: server.posts)
    await core.settle()
    (post,) = server.posts
    assert list(buttons_of(post)) == ["Snooze", "Stop"]
    data = {"custom_id": buttons_of(post)["Stop"], "component_type": 2}
    shown = await server._interact("ana", server.dm("ana"), type=3, data=data, message=post)
    assert "Cancelled. You have no reminders" in shown.text
