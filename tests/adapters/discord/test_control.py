"""Notices, public buttons, forms and the admin's command."""

from tests.bot.features.forget.test_offer_to_forget import offering
from tests.standins.discord import MANAGE_SERVER, NOTICE, SUPPRESS_EMBEDS, Interaction


def buttons_of(post):
    return Interaction({}, messages=[post])


async def listed(server):
    return (await server.slash("ana", server.dm("ana"), "memory list")).text


async def open_fact(server):
    await server.slash("ana", server.general, "remember", "Lives in Oslo")
    listing = await server.slash("ana", server.general, "memory list")
    return await server.press("ana", listing, "Change 1")


async def test_the_notice_follows_the_first_answer_in_a_dm(server):
    await server.direct("ana", "Hello")
    await server.until(lambda: len(server.posts) == 2)
    assert [NOTICE in post["content"] for post in server.posts] == [False, True]


async def test_the_notice_follows_a_first_command_in_private(server):
    saved = await server.slash("ana", server.general, "remember", "Lives in Oslo")
    await server.until(lambda: NOTICE in saved.messages[-1]["content"])
    assert "Oslo" in saved.messages[0]["content"]
    assert saved.private
    assert not server.posts


async def test_in_a_channel_the_notice_is_behind_a_button(server):
    post = await server.mention("ana", server.general, "Hello")
    shown = await server.press("ana", buttons_of(post), "What I keep about you")
    assert shown.callback == {"type": 5, "data": {"flags": 64}}
    assert NOTICE in shown.text
    assert [NOTICE in post["content"] for post in server.posts] == [False]


async def test_forget_that_in_a_channel_is_confirmed_in_private(server):
    await server.mention("ana", server.general, "I live in Oslo")
    post = await server.mention("ana", server.general, "forget that")
    assert "Oslo" not in post["content"]
    preview = await server.press("ana", buttons_of(post), "Review")
    assert preview.callback == {"type": 5, "data": {"flags": 64}}
    assert "Oslo" in preview.text


async def test_the_models_offer_to_forget_shows_nothing_in_a_channel(server, model):
    await server.direct("ana", "Vivo en Oslo")
    await server.until(lambda: len(server.posts) == 2)
    model.say(offering(words="Oslo"))
    post = await server.mention("ana", server.general, "Olvida dónde vivo")
    assert "Oslo" not in post["content"]
    preview = await server.press("ana", buttons_of(post), "Review")
    assert preview.private
    assert "Vivo en Oslo" in preview.text


async def test_forget_that_in_a_dm_writes_over_its_preview(server):
    await server.direct("ana", "I live in Oslo")
    await server.until(lambda: len(server.posts) == 2)
    post = await server.direct("ana", "forget that")
    assert "Oslo" in post["content"]
    done = await server.press("ana", buttons_of(post), "Forget")
    assert done.callback["type"] == 6
    assert "Oslo" not in done.text


async def test_a_fact_is_edited_in_a_form(server):
    opened = await server.press("ana", await open_fact(server), "Edit")
    [label] = opened.modal["components"]
    assert label["component"]["value"] == "Lives in Oslo"
    assert (await server.submit("ana", opened, "Lives in Bergen")).private
    assert "already used" in (await server.submit("ana", opened, "Lives in Paris")).text
    assert "Bergen" in await listed(server)


async def test_a_form_that_may_not_open_is_explained_in_private(server):
    refusal = await server.press("ben", await open_fact(server), "Edit", public=True)
    assert refusal.callback["type"] == 4
    assert refusal.private
    assert "someone else" in refusal.text


async def test_ask_answers_in_private_markdown_without_previews(server, model):
    model.say("**See** https://example.com")
    shown = await server.slash("ana", server.general, "ask", "Is it on https://example.com or not?")
    assert shown.messages[0]["content"] == "**See** https://example.com"
    assert shown.messages[0]["flags"] & SUPPRESS_EMBEDS
    assert shown.private


async def test_only_the_admins_command_is_restricted(server):
    restricted = {
        command["name"]: (command["default_member_permissions"], command["contexts"])
        for command in server.commands
        if "default_member_permissions" in command
    }
    assert restricted == {"confidant": (str(MANAGE_SERVER), [0])}


async def test_listening_is_announced_and_only_an_admin_turns_it_on(server):
    refusal = await server.slash("ben", server.general, "confidant channel", "listen")
    assert "Only an admin" in refusal.text
    assert not server.posts
    await server.slash("ana", server.general, "confidant channel", "listen", permissions=MANAGE_SERVER)
    [post] = server.posts
    assert post["channel_id"] == server.general
    assert "turned listening on" in post["content"]
