"""Each person's language, and the server's."""

import pytest

from bot.core import COMMANDS
from tests.languages import MEMBERS, NOTICE, english_in, said_in
from tests.standins.discord import MANAGE_SERVER, Interaction


@pytest.mark.parametrize(("locale", "fact"), MEMBERS.items(), ids=MEMBERS)
async def test_a_first_conversation_remember_and_forget_have_no_english(
    standin, running, start_core, locale, fact
):
    standin.locale = locale  # A message does not carry its author's.
    async with running(await start_core(CONFIDANT_MODEL=None)):
        answer = Interaction({}, messages=[await standin.mention("ana", standin.general, fact)])
        notice = await standin.press("ana", answer, said_in(locale, "What I keep about you"), locale=locale)
        saved = await standin.slash("ana", standin.general, "remember", fact, locale=locale)
        preview = await standin.slash("ana", standin.general, "forget", fact, locale=locale)
        done = await standin.press("ana", preview, said_in(locale, "Forget"), locale=locale)
        later = await standin.direct("ana", fact)

    assert said_in(locale, NOTICE) in notice.text
    assert said_in(locale, "Remembered: {text}", text=fact) in saved.text
    assert said_in(locale, "Only in DMs") in saved.buttons
    assert fact in preview.text
    assert fact not in later["content"]
    shown = [answer, notice, saved, preview, done]
    labels = [label for one in shown for label in one.buttons]
    assert english_in(locale, later["content"], *(one.text for one in shown), *labels) == []


async def test_an_announcement_is_in_the_servers_language_and_its_confirmation_in_the_admins(
    standin, running
):
    standin.locale = "de"
    async with running():
        confirmed = await standin.slash(
            "ana", standin.general, "confidant channel", "listen", permissions=MANAGE_SERVER, locale="fr"
        )
    meaning = "I keep every message in this channel, and can recall it here."
    [post] = standin.posts
    assert english_in("de", post["content"]) == []
    assert said_in("fr", meaning) not in post["content"]
    assert said_in("fr", meaning) in confirmed.text


async def test_a_server_that_could_choose_no_locale_gets_the_hosts_language(standin, running, start_core):
    async with running(await start_core(CONFIDANT_LANGUAGE="Español")):
        await standin.slash("ana", standin.general, "confidant channel", "listen", permissions=MANAGE_SERVER)
    assert english_in("es", standin.posts[0]["content"]) == []


async def test_commands_keep_their_names_and_are_described_in_each_locale(server):
    [remember] = (command for command in server.commands if command["name"] == "remember")
    assert "name_localizations" not in remember
    assert remember["description"] == "Save a fact about you."
    assert remember["description_localizations"] == {
        locale: said_in(locale, "Save a fact about you.") for locale in (*MEMBERS, "es-419", "zh-TW")
    }


async def test_a_message_is_answered_in_the_language_of_its_own_authors_last_command(
    standin, running, start_core
):
    async with running(await start_core(CONFIDANT_MODEL=None)):
        for name, locale in {"ana": "de", "ben": "ja"}.items():
            await standin.slash(name, standin.general, "memory help", locale=locale)
        for name, locale in {"ana": "de", "ben": "ja", "cy": "en"}.items():
            answer = Interaction({}, messages=[await standin.mention(name, standin.general, "Hello")])
            assert said_in(locale, "What I keep about you") in answer.buttons


async def test_an_admin_gets_the_whole_help_in_each_language(server):
    for locale in MEMBERS:
        shown = await server.slash(
            "ana", server.general, "memory help", permissions=MANAGE_SERVER, locale=locale
        )
        await server.until(lambda shown=shown: "/memory help" in shown.text)
        for spec in COMMANDS:
            assert said_in(locale, spec.description) in shown.text.replace("\\", "")
