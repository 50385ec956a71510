"""Each person's language, and the channel's."""

import json

import pytest

from adapters.common import stopping
from bot.core import COMMANDS
from tests.languages import MEMBERS, NOTICE, english_in, said_in
from tests.standins.model import Gate


@pytest.mark.parametrize(("locale", "fact"), MEMBERS.items(), ids=MEMBERS)
async def test_a_first_conversation_remember_and_forget_have_no_english(
    workspace, connect, start_core, locale, fact
):
    slack = workspace
    slack.add_user("UDEE", "Dee", locale=locale)
    await connect(await start_core(CONFIDANT_MODEL=None), CONFIDANT_SLACK_PREFIX="my-")
    await slack.tell("UDEE", fact)
    saved = await slack.run("UDEE", slack.dm("UDEE"), f"/my-remember {fact}")
    preview = await slack.run("UDEE", slack.dm("UDEE"), f"/my-forget {fact}")
    await slack.click("UDEE", preview, said_in(locale, "Forget"))
    empty = await slack.run("UDEE", slack.dm("UDEE"), "/my-memory list")

    [notice] = slack.notices
    assert said_in(locale, NOTICE).replace("/", "/my-") in notice.text
    assert said_in(locale, "Remembered: {text}", text=fact) in saved.text
    assert said_in(locale, "Only in DMs") in saved.buttons
    assert fact in preview.text
    assert said_in(locale, "I have no facts about you. Save one with /remember.") in empty.text
    assert (
        english_in(locale, *(text for post in (notice, *slack.posts) for text in (post.text, *post.buttons)))
        == []
    )


async def test_the_home_tab_and_forms_follow_a_newcomers_locale(slack):
    slack.add_user("UDEE", "Dee", locale="ja-JP")
    home = await slack.home_after(slack.open_home("UDEE"))
    assert said_in("ja", "Forget everything") in home.buttons
    form = await slack.form_from(slack.press("UDEE", home, said_in("ja", "Search")))
    assert said_in("ja", "Send") in json.dumps(form, ensure_ascii=False)


async def test_an_announcement_is_in_the_channels_language(slack):
    slack.channels["CGENERAL"]["locale"] = "pt-BR"
    slack.users["UBEN"] |= {"is_admin": True, "locale": "en-GB"}
    announcement = await slack.run("UBEN", "CGENERAL", "/confidant channel listen")
    assert (announcement.only_for, english_in("pt", announcement.text)) == (None, [])
    await slack.until(lambda: "mode is now listen" in slack.posts[-1].text)


async def test_an_announcement_names_prefixed_commands_with_none_of_the_admins_language(
    workspace, connect, core
):
    await connect(core, CONFIDANT_SLACK_PREFIX="my-")
    workspace.channels["CGENERAL"]["locale"] = "ja-JP"
    workspace.users["UBEN"] |= {"is_admin": True, "locale": "en-GB"}
    announcement = await workspace.run("UBEN", "CGENERAL", "/my-confidant channel listen")
    assert "/my-forget" in announcement.text
    assert english_in("ja", announcement.text) == []


async def test_someone_who_has_just_joined_the_workspace_is_answered_in_their_language(slack):
    slack.add_user("UDEE", "Dee")
    await slack.event({"type": "team_join", "user": slack.users["UDEE"]})  # It has no locale.
    slack.users["UDEE"]["locale"] = "de-DE"
    for fact in ("Ich wohne in Bremen", "Ich mag Tee"):
        saved = await slack.run("UDEE", slack.dm("UDEE"), f"/remember {fact}")
        assert said_in("de", "Remembered: {text}", text=fact) in saved.text
    assert [call["user"] for call in slack.called("users.info")].count("UDEE") == 1


async def test_an_admin_gets_the_whole_help_in_each_language(slack):
    for number, locale in enumerate(MEMBERS):
        slack.add_user(user := f"U{number}", "Dee", locale=locale, is_admin=True)
        await slack.command(user, "CGENERAL", "/memory help")
        await slack.until(lambda user=user: "/memory help" in _shown_to(user, slack))
        for spec in COMMANDS:
            assert said_in(locale, spec.description) in _shown_to(user, slack)


def _shown_to(user, slack):
    return "\n".join(post.text for post in slack.posts if post.only_for == user)


async def test_a_command_that_outlasts_a_stop_ends_in_an_apology_in_the_askers_language(
    workspace, connect, core, model, monkeypatch
):
    monkeypatch.setattr(stopping, "grace", lambda settings: 0)
    workspace.users["UANA"]["locale"] = "fr-FR"
    await connect(core)
    model.say([gate := Gate(), "Trop tard."])
    await workspace.command("UANA", "CGENERAL", "/ask Où est-ce que j'habite ?")
    await gate.reached.wait()
    await connect.stop()
    gate.open()
    assert _shown_to("UANA", workspace) == said_in("fr", stopping.TRY_AGAIN)
