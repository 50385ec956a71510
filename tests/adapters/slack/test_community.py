"""Notes, shared channels and the introduction."""

import pytest

from memory.records import Person
from tests.standins.slack import BOT, TEAM


async def test_a_message_is_saved_as_a_note_with_its_link_and_goes_with_it(slack, connect, core):
    said = await slack.say("UBEN", "CGENERAL", "We never deploy on Fridays")
    saved = await slack.answer_to(slack.shortcut("UANA", "note", "CGENERAL", said["ts"]))
    assert saved.only_for == "UANA"
    listed = await slack.run("UCY", "CGENERAL", "/memory notes")
    assert "never deploy" in listed.text
    assert f"/archives/CGENERAL/p{said['ts'].replace('.', '')}" in listed.text
    await slack.delete(said)
    await connect.stop()
    await connect(core)
    assert "no notes" in (await slack.run("UCY", "CGENERAL", "/memory notes")).text


async def test_a_note_is_edited_in_a_form_and_given_to_all_channels(slack):
    saved = await slack.run("UANA", "CGENERAL", "/memory note We never deploy on Fridays")
    assert "no notes" in (await slack.run("UBEN", "CRANDOM", "/memory notes")).text
    form = await slack.form_from(slack.press("UANA", saved, "Edit"))
    edited = await slack.answer_to(slack.submit("UANA", form, "We never deploy on Mondays"))
    await slack.click("UANA", edited, "All channels")
    assert "Mondays" in (await slack.run("UBEN", "CRANDOM", "/memory notes")).text


async def test_a_shared_channel_answers_members_and_no_guest(slack, core, model):
    slack.users["UANA"]["is_admin"] = True
    told = await slack.run("UANA", "CGENERAL", "/confidant channel share")
    assert (told.only_for, "turned sharing on" in told.text) == (None, True)
    await slack.until(lambda: "now share" in slack.posts[-1].text)
    await slack.say("UCY", "CGENERAL", "The office wifi is called Pelican")
    await slack.ask("UCY", "CGENERAL", "/memory help")  # Answered after the line above is stored.
    await core.settle()
    heard = {}
    for user, channel in [("UBEN", "CRANDOM"), ("UBEN", "DUBEN"), ("UGUEST", "DUGUEST"), ("UANA", "CGUESTS")]:
        await slack.ask(user, channel, "What is the office wifi called?")
        heard[channel] = "Pelican" in model.last_prompt
    assert heard == {"CRANDOM": True, "DUBEN": True, "DUGUEST": False, "CGUESTS": False}


async def test_only_a_confirmed_full_member_of_this_workspace_counts(workspace, core, connect, attached):
    workspace.org = "E1"
    await connect(core)
    is_member, ana = attached["slack"].is_full_member, Person("slack", "UANA", home="E1")
    for fields, expected in [
        ({}, True),
        ({"is_restricted": True}, False),
        ({"is_ultra_restricted": True}, False),
        ({"is_stranger": True}, False),
        ({"deleted": True}, False),
        ({"team_id": "T9"}, False),
        ({"team_id": "E1"}, False),
        ({"enterprise_user": {"enterprise_id": "E1", "teams": ["T2"]}}, False),
        ({"team_id": "T2", "enterprise_user": {"enterprise_id": "E1", "teams": ["T2", TEAM]}}, True),
    ]:
        workspace.add_user("UANA", "Ana", **fields)
        assert await is_member(ana, TEAM) is expected, fields
    assert not await is_member(ana, "T2")
    assert not await is_member(Person("slack", "UANA", home="T9"), TEAM)
    workspace.broken["users.info"] = "internal_error"
    assert not await is_member(ana, TEAM)


async def test_the_bot_introduces_itself_once_when_it_is_added(slack, connect):
    for user, channel in [("UCY", "CRANDOM"), (BOT, "CGENERAL"), (BOT, "CGENERAL")]:
        await slack.event({"type": "member_joined_channel", "user": user, "channel": channel})
    await connect.stop()
    assert [(post.channel, "/memory pause" in post.text) for post in slack.posts] == [("CGENERAL", True)]


@pytest.mark.parametrize("changed", [False, True])
async def test_a_message_carries_its_authors_locale(slack, core, changed):
    slack.add_user("UDEE", "Dee", locale="de-DE")
    await slack.tell("UDEE", "Hallo")
    if changed:
        await slack.event({"type": "user_change", "user": {"id": "UDEE", "team_id": TEAM}})
    locales, converse = [], core.converse

    async def with_notes(message, outlet):
        locales.append(message.locale)
        await converse(message, outlet)

    core.converse = with_notes
    await slack.tell("UDEE", "Noch da?")
    assert locales == ["de-DE"]
