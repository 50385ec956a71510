"""Reminders come by DM."""

from tests.chat import make_reminders_due


async def test_a_due_reminder_is_sent_once_by_dm(slack, core):
    assert (await slack.run("UANA", "CGENERAL", "/memory remind in 2 hours tea")).only_for == "UANA"
    post = await slack.answer_to(make_reminders_due(core))
    await core.settle()
    assert (post.channel, post.text) == ("DUANA", "Reminder: tea")
    assert slack.posts[-1] is post


async def test_a_refused_reminder_waits_in_the_list(slack, core):
    await slack.run("UANA", "CGENERAL", "/memory remind in 2 hours tea")
    slack.broken["chat.postMessage"] = "messages_tab_disabled"
    await make_reminders_due(core)
    await core.settle()
    assert "could not send by DM" in (await slack.run("UANA", "CGENERAL", "/memory reminders")).text


async def test_one_that_repeats_is_snoozed_by_its_button(slack, core):
    await slack.run("UANA", "CGENERAL", "/memory timezone Berlin")
    await slack.run("UANA", "CGENERAL", "/memory remind every day at 9am tea")
    post = await slack.answer_to(make_reminders_due(core))
    await core.settle()
    answer = await slack.answer_to(slack.press("UANA", post, "Snooze"))
    assert "I will remind you again" in answer.text
