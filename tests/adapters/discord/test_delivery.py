"""Which messages are answered. A channel is answered in order, so silence shows by the next answer."""

import pytest

from memory.records import Access, Place
from tests.standins.discord import BOT, BOT_ROLE, MESSAGE_CONTENT, SERVER


def answered(server):
    return [str(post["message_reference"]["message_id"]) for post in server.posts]


async def test_a_dm_is_answered_in_the_dm(server, model):
    model.say("Hello, Ana.")
    post = await server.direct("ana", "Hello")
    assert (post["channel_id"], post["content"]) == (server.dm("ana"), "Hello, Ana.")
    assert "typing" in server.calls


async def test_mentions_reach_the_model_as_names(server, model):
    await server.mention(
        "ana", server.general, f"ask <@{server.user('ben')['id']}> in <#{server.random}> <:ok:12>"
    )
    assert "ask @ben in #random :ok:" in model.last_prompt
    assert BOT not in model.last_prompt


async def test_picking_the_bots_role_from_the_list_counts_as_a_mention(server):
    assert await server.answer_to(server.write("ana", server.general, f"<@&{BOT_ROLE}> hello"))


async def test_a_reply_to_the_bot_needs_no_ping(server):
    first = await server.mention("ana", server.general, "hello")
    assert await server.answer_to(server.write("ben", server.general, "and me?", reply_to=first))


@pytest.mark.parametrize("sent_along", [True, False])
@pytest.mark.parametrize("in_dm", [True, False])
async def test_a_reply_brings_along_a_message_from_before_the_bot_came(server, model, sent_along, in_dm):
    channel = server.dm("ana") if in_dm else server.general
    old = server.write("ana", channel, "The launch is on Thursday")
    question = server.write("ana", channel, f"<@{BOT}> is that right?", reply_to=old)
    if not sent_along:
        del question["referenced_message"]
    await server.answer_to(question)
    assert "Thursday" in model.last_prompt
    assert ("read_message" in server.calls) is not sent_along


async def test_a_replayed_event_is_answered_once(server, model):
    question = server.write("ana", server.general, f"<@{BOT}> hello")
    await server.answer_to(question)
    await server.hang_up(4000)
    await server.connected(sessions=2)
    await server.deliver(question)
    later = server.write("ana", server.general, f"<@{BOT}> still there?")
    await server.answer_to(later)
    assert answered(server) == [question["id"], later["id"]]
    assert len(model.requests) == 2


async def test_bots_webhooks_notices_link_previews_and_everyone_get_no_reply(server, model):
    call = f"<@{BOT}> hello"
    server.user("otherbot")["bot"] = True
    await server.say("otherbot", server.general, call)
    await server.say("hook", server.general, call, webhook_id="7")
    await server.say("ana", server.general, call, type=6)
    lunch = await server.say("ana", server.general, "@everyone lunch is here")
    await server.dispatch("MESSAGE_UPDATE", {**lunch, "embeds": [{"title": "Lunch"}]})
    question = server.write("ben", server.general, f"<@{BOT}> what did I miss?")
    await server.answer_to(question)
    assert answered(server) == [question["id"]]
    assert len(model.requests) == 1
    assert "lunch is here" in model.last_prompt


async def test_a_thread_needs_only_one_mention_even_if_it_must_be_looked_up(server):
    thread = await server.thread(server.general, announced=False)
    texts = [f"<@{BOT}> hello", "one more thing", "and another"]
    asked = [await server.say("ana", thread, text) for text in texts]
    await server.until(lambda: len(server.posts) == 3)
    assert answered(server) == [message["id"] for message in asked]
    assert {post["channel_id"] for post in server.posts} == {thread}
    assert server.calls.count("read_channel") == 1


@pytest.mark.parametrize("text", ["", "🎉", "word " * 800], ids=["empty", "emoji", "longest"])
async def test_any_message_gets_an_answer(server, text):
    assert await server.direct("ana", text)


async def test_without_the_content_intent_dms_and_mentions_work(standin, running, caplog):
    standin.forbidden_intents = MESSAGE_CONTENT
    async with running():
        thread = await standin.thread(standin.general)
        await standin.mention("ana", thread, "hello")
        await standin.say("ana", thread, "a follow-up that arrives blank")
        last = standin.write("ana", thread, f"<@{BOT}> hello again")
        await standin.answer_to(last)
        assert answered(standin)[1:] == [last["id"]]
        assert await standin.direct("ana", "hello")
    assert "Message Content intent is off" in caplog.text


async def test_a_proxys_web_page_is_a_failed_call_and_a_bug_is_not(server, attached, monkeypatch, caplog):
    await server.direct("ana", "Hello")
    platform = attached["discord"]
    place = Place("discord", SERVER, server.general, Access.OPEN)

    async def web_page(response):
        return "<html>Sign in</html>"

    monkeypatch.setattr("discord.http.json_or_text", web_page)
    assert not await platform.announce(place, "Hello")
    assert "(WebPageError)" in caplog.text
    with pytest.raises(TypeError):
        await platform.announce(place, None)
