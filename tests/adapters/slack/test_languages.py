"""Each person's language, and the channel's."""

import json

import pytest

from tests.languages import MEMBERS, english_in, said_in

NOTICE = "/memory pause stops me, and /forget erases."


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

    notice = slack.posts[1]
    assert said_in(locale, NOTICE).replace("/", "/my-") in notice.text
    assert said_in(locale, "Remembered: {text}", text=fact) in saved.text
    assert said_in(locale, "Only in DMs") in saved.buttons
    assert fact in preview.text
    assert said_in(locale, "I have no facts about you. Save one with /remember.") in empty.text
    assert english_in(locale, *(text for post in slack.posts for text in (post.text, *post.buttons))) == []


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
