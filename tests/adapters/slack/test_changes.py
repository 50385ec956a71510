import asyncio

import pytest

from memory.lifecycle import expiry
from tests.standins.slack import BOT, TEAM

UNINSTALLED = {"type": "app_uninstalled"}
REVOKED = {"type": "tokens_revoked", "tokens": {"bot": [BOT]}}


@pytest.fixture
def remembered(workspace, core, connect, model):
    """The prompt for Ana's next question, once all work under way is done."""

    async def prompt(channel="DUANA"):
        await connect.stop()
        await core.settle()
        await connect(core)
        await workspace.ask("UANA", channel, "what about my bicycle?")
        return model.last_prompt

    return prompt


async def answered(slack, channel, text):
    message = slack.message("UANA", channel, f"<@{BOT}> {text}")
    await slack.answer_to(slack.event(message))
    return message


@pytest.mark.parametrize("channel", ["DUANA", "CGENERAL"])
async def test_an_edit_replaces_the_message_and_is_read_like_it(slack, remembered, channel):
    message = await answered(slack, channel, "my bicycle is green")
    await slack.edit(message, f"<@{BOT}> my bicycle is red &amp; lent to <@UBEN>")
    prompt = await remembered(channel)
    assert "my bicycle is red & lent to @Ben" in prompt
    assert "green" not in prompt
    assert BOT not in prompt


async def test_an_edit_does_not_overtake_its_message(slack, remembered):
    slack.held["users.info"] = asyncio.Event()
    await slack.edit(await slack.say("UANA", "DUANA", "my bicycle is green, <@UBEN>"), "my bicycle is red")
    slack.held["users.info"].set()
    prompt = await remembered()
    assert "is red" in prompt
    assert "green" not in prompt


async def test_a_late_edit_does_not_undo_a_newer_one(slack, remembered):
    message = await answered(slack, "DUANA", "my bicycle is green")
    await slack.edit(message, "my bicycle is red")
    await slack.change(message, message | {"text": "my bicycle is blue", "edited": {"ts": message["ts"]}})
    assert "is red" in await remembered()


async def test_an_unfurl_changes_nothing_even_after_a_rename(slack, remembered):
    message = await answered(slack, "DUANA", "my bicycle is with <@UBEN>")
    await slack.event({"type": "user_change", "user": {"id": "UBEN", "profile": {"display_name": "Zed"}}})
    await slack.change(message, message | {"attachments": [{}]})
    assert "with @Ben" in await remembered()


@pytest.mark.parametrize("channel", ["DUANA", "CGENERAL"])
@pytest.mark.parametrize("has_replies", [False, True])
async def test_a_deleted_message_is_erased(slack, remembered, channel, has_replies):
    await answered(slack, channel, "my bicycle has a bell")
    message = await answered(slack, channel, "my bicycle is green")
    tombstone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "Deleted.", "ts": message["ts"]}
    await (slack.change(message, tombstone) if has_replies else slack.delete(message))
    prompt = await remembered(channel)
    assert "green" not in prompt
    assert "a bell" in prompt


async def test_the_bots_deleted_dm_is_erased_after_a_restart(slack, model, remembered):
    model.say("A fine velocipede.")
    post = await slack.tell("UANA", "my bicycle is green")
    assert "velocipede" in await remembered("DUANA")
    await remembered("CGENERAL")
    await slack.delete(slack.history["DUANA", post.ts] | {"channel": "DUANA", "channel_type": "im"})
    prompt = await remembered()
    assert "velocipede" not in prompt
    assert "green" in prompt


@pytest.mark.parametrize(
    ("channel", "kind"), [("CGENERAL", "channel_deleted"), ("CPRIVATE", "group_deleted")]
)
async def test_a_deleted_channel_takes_its_messages_but_not_saved_facts(slack, remembered, channel, kind):
    await answered(slack, channel, "my bicycle is green")
    await slack.run("UANA", channel, "/remember Has a bicycle bell")
    await slack.event({"type": kind, "channel": channel})
    prompt = await remembered()
    assert "green" not in prompt
    assert "bicycle bell" in prompt


@pytest.mark.parametrize(
    ("events", "team", "comes_back", "erased"),
    [
        ([UNINSTALLED, REVOKED], TEAM, False, True),
        ([REVOKED], TEAM, False, True),
        ([REVOKED, UNINSTALLED], TEAM, True, False),
        ([{"type": "tokens_revoked", "tokens": {"oauth": ["UANA"], "bot": ["UELSE"]}}], TEAM, False, False),
        ([UNINSTALLED], "T2", False, False),
        ([], TEAM, False, False),
    ],
    ids=["uninstalled", "revoked", "added back", "other tokens", "other workspace", "outage"],
)
async def test_only_a_lasting_removal_erases_the_workspace_and_its_dms(
    workspace, core, connect, remembered, monkeypatch, events, team, comes_back, erased
):
    workspace.org = "E1"
    await connect(core)
    await answered(workspace, "CGENERAL", "my bicycle is green")
    await answered(workspace, "DUANA", "my bicycle has a bell")
    await workspace.run("UANA", "CGENERAL", "/memory remind in 2 hours oil the chain")
    await workspace.click(
        "UANA", await workspace.run("UANA", "CGENERAL", "/remember Likes tea"), "Everywhere"
    )
    for event in events:
        await workspace.push("events_api", {"type": "event_callback", "team_id": team, "event": event})
    await connect.stop()
    if comes_back:
        await connect(core)
    monkeypatch.setattr(expiry, "GRACE_AFTER_REMOVAL", 0)
    await core.services.expiry.tidy()
    prompt = await remembered()
    assert ("green" not in prompt, "a bell" not in prompt) == (erased, erased)
    reminders = (await workspace.run("UANA", "CGENERAL", "/memory reminders")).text
    assert ("Likes tea" not in prompt, "no reminders" in reminders) == (erased, erased)
