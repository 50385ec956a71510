"""Shortcuts, and commands written after a mention: the two ways to act in a thread."""

import pytest

from tests.standins.slack import BOT


async def test_remember_this_takes_only_ones_own_message(slack):
    said = slack.message("UANA", "CGENERAL", f"<@{BOT}> I sail with <@UBEN>")
    refusal = await slack.answer_to(slack.shortcut("UBEN", "remember", "CGENERAL", said["ts"]))
    assert (refusal.only_for, "only your own" in refusal.text) == ("UBEN", True)
    saved = await slack.answer_to(slack.shortcut("UANA", "remember", "CGENERAL", said["ts"]))
    assert (saved.only_for, "I sail with @Ben" in saved.text) == ("UANA", True)
    assert said["ts"].replace(".", "") in (await slack.run("UANA", "CGENERAL", "/memory list")).text


@pytest.mark.parametrize("in_channel", [True, False])
async def test_why_this_answer_is_told_in_the_thread_to_the_asker_alone(slack, in_channel):
    await slack.run("UANA", "CGENERAL", "/remember Prefers Scala")
    answer = await slack.ask("UANA", "CGENERAL", "what do I prefer?")
    if not in_channel:
        slack.broken["chat.postEphemeral"] = "channel_not_found"
    why = await slack.answer_to(slack.shortcut("UANA", "why", "CGENERAL", answer.ts))
    assert (why.only_for, why.thread, "Scala" in why.text) == ("UANA", answer.thread, True)
    assert "Scala" not in (await slack.answer_to(slack.shortcut("UBEN", "why", "CGENERAL", answer.ts))).text


async def test_buttons_forms_and_files_stay_private_and_in_the_thread(slack):
    thread = (await slack.ask("UANA", "CGENERAL", "hello")).thread
    assert "For that reply" in (await slack.ask("UANA", "CGENERAL", "/memory why", thread_ts=thread)).text
    offer = await slack.ask("UANA", "CGENERAL", "/memory import", thread_ts=thread)
    form = await slack.form_from(slack.press("UANA", offer, "Choose a file, or paste"))
    preview = await slack.answer_to(slack.submit("UANA", form, "Likes tea"))
    slack.urls_expired = True
    assert "Imported 1" in (await slack.click("UANA", preview, "Import")).text
    await slack.ask("UANA", "CGENERAL", "/memory export", thread_ts=thread)
    assert {channel for channel, _, _ in slack.uploads} == {"DUANA"}
    assert [(post.only_for, post.thread) for post in slack.posts[1:]] == [("UANA", thread)] * 5


async def test_the_receipt_goes_beside_a_private_answer(slack):
    await slack.run("UANA", "CGENERAL", "/remember Prefers Scala")
    answer = await slack.run("UANA", "CGENERAL", "/ask what do I prefer?")
    assert (await slack.click("UANA", answer, "Why this answer?")).body["replace_original"] is False


async def test_a_prefix_works_in_commands_and_mentions_and_is_explained(workspace, core, connect):
    await connect(core, CONFIDANT_SLACK_PREFIX="my-")
    assert "Remembered" in (await workspace.run("UANA", "CGENERAL", "/my-remember Types /my-ask")).text
    for line in ("/my-memory list", "/memory list"):
        listed = await workspace.ask("UANA", "CGENERAL", line)
        assert (listed.only_for, "Types /my-ask" in listed.text) == ("UANA", True)
    assert "/remember is /my-remember" in (await workspace.run("UANA", "CGENERAL", "/my-memory help")).text
    assert "/my-forget" in workspace.notices[0].text


async def test_a_command_as_a_follow_up_is_run_privately_and_not_stored(workspace, core, connect, model):
    await connect(core, CONFIDANT_SLACK_PREFIX="my-")
    thread = (await workspace.ask("UANA", "CGENERAL", "hello")).thread
    command = workspace.say("UANA", "CGENERAL", "/my-memory search zeppelins", thread_ts=thread)
    assert (await workspace.answer_to(command)).only_for == "UANA"
    await workspace.ask("UANA", "CGENERAL", "and now?", thread_ts=thread)
    assert "zeppelins" not in model.last_prompt


@pytest.mark.parametrize(
    ("user", "mode", "runs"), [("UANA", "context", True), ("UBEN", "context", False), ("UANA", "off", False)]
)
async def test_a_follow_up_runs_once_but_not_for_a_bystander_or_in_a_channel_that_is_off(
    workspace, core, connect, user, mode, runs
):
    workspace.users["UCY"]["is_admin"] = True
    await connect(core)
    thread = (await workspace.ask("UANA", "CGENERAL", "hello")).thread
    await workspace.run("UCY", "CGENERAL", f"/confidant channel {mode}")
    before = len(workspace.posts)
    await workspace.event(await workspace.say(user, "CGENERAL", "/remember Keeps bees", thread_ts=thread))
    await connect.stop()
    assert [post.only_for for post in workspace.posts[before:]] == ([user] if runs else [])
    await connect(core)
    assert ("Keeps bees" in (await workspace.run(user, "CGENERAL", "/memory list")).text) == runs
