import pytest

from tests.standins.slack import BOT


@pytest.mark.parametrize("channel", ["DUANA", "CGENERAL"])
async def test_the_first_contact_notice_is_ephemeral_and_comes_once(slack, connect, channel):
    answer = await slack.ask("UANA", channel, "hello")
    await slack.ask("UANA", channel, "hello again")
    await connect.stop()
    (notice,) = slack.notices
    assert (notice.only_for, notice.channel, notice.thread) == ("UANA", channel, answer.thread)
    assert answer.only_for is None


@pytest.mark.parametrize(
    ("channel", "in_thread", "only_for"),
    [("CGENERAL", False, "UANA"), ("CGENERAL", True, "UANA"), ("DUANA", False, None)],
)
async def test_forget_that_is_confirmed_in_private(slack, channel, in_thread, only_for):
    said = slack.message("UANA", channel, f"<@{BOT}> my bicycle is green")
    await slack.answer_to(slack.event(said))
    where = {"thread_ts": said["ts"]} if in_thread else {}
    preview = await slack.ask("UANA", channel, "forget that", **where)
    assert (preview.only_for, preview.thread) == (only_for, where.get("thread_ts"))
    done = await slack.click("UANA", preview, "Forget")
    assert "Forgotten" in done.text
    assert (done.only_for, done.body["replace_original"]) == (only_for, True)


async def test_a_refused_whisper_is_not_posted_openly(slack, connect):
    await slack.ask("UANA", "CGENERAL", "my bicycle is green")
    slack.broken["chat.postEphemeral"] = "user_not_in_channel"
    await slack.say("UANA", "CGENERAL", f"<@{BOT}> forget that")
    await connect.stop()
    assert len(slack.posts) == 1


async def test_listening_is_announced_and_only_an_admin_turns_it_on(slack):
    slack.users["UBEN"]["is_admin"] = True
    refusal = await slack.run("UANA", "CGENERAL", "/confidant channel listen")
    assert refusal.only_for == "UANA"
    assert "Only an admin" in refusal.text
    announcement = await slack.run("UBEN", "CGENERAL", "/confidant channel listen")
    assert (announcement.channel, announcement.only_for) == ("CGENERAL", None)
    assert "turned listening on" in announcement.text
