import asyncio

import pytest

from tests.standins.model import Gate
from tests.standins.slack import BOT


async def test_a_dm_is_answered_at_top_level_unless_it_was_in_a_thread(slack, model):
    model.say("Hello, Ana.")
    answer = await slack.tell("UANA", "Hello")
    assert (answer.channel, answer.thread, answer.text) == (slack.dm("UANA"), None, "Hello, Ana.")
    assert (await slack.tell("UANA", "About that", thread_ts=answer.ts)).thread == answer.ts


async def test_a_mention_opens_a_thread_where_the_asker_needs_no_further_mention(slack, model):
    root = await slack.say("UANA", "CGENERAL", f"<@{BOT}> name a river")
    await slack.until(lambda: slack.posts)
    await slack.say("UBEN", "CGENERAL", "I'd like to know too", thread_ts=root["ts"])
    await slack.answer_to(slack.say("UANA", "CGENERAL", "A longer one", thread_ts=root["ts"]))
    assert [post.thread for post in slack.posts] == [root["ts"]] * 2
    assert model.requests[-1]["messages"][-1]["content"].endswith("A longer one")
    assert "name a river" in model.last_prompt


async def test_a_thread_that_began_before_the_bot_came_brings_its_root(slack, model):
    root = slack.message("UBEN", "CGENERAL", "The offsite is in Lisbon")
    await slack.ask("UANA", "CGENERAL", "where is this?", thread_ts=root["ts"])
    assert "Lisbon" in model.last_prompt


async def test_a_root_that_cannot_be_read_does_not_stop_the_answer(slack):
    assert (await slack.ask("UANA", "CGENERAL", "where is this?", thread_ts="1700000000.1")).text == "Noted."


@pytest.mark.parametrize("order", ["mt", "tm", "m", "t", "mtmt"])
async def test_a_mention_gets_one_answer_however_its_twins_arrive(slack, model, connect, order):
    message = slack.message("UANA", "CGENERAL", f"<@{BOT}> hello")
    for kind in order:
        await slack.event(message if kind == "m" else slack.twin(message))
    await slack.until(lambda: slack.posts)
    await connect.stop()
    assert len(slack.posts) == len(model.requests) == 1


async def test_unfurls_bots_broadcasts_and_unknown_events_are_acknowledged_but_not_answered(
    slack, model, connect
):
    dm = slack.dm("UANA")
    link = await slack.say("UANA", dm, "See <https://example.com>")
    await slack.until(lambda: slack.posts)
    change = {"subtype": "message_changed", "message": link | {"attachments": [{}]}, "previous_message": link}
    await slack.event({"type": "message", "channel": dm, "channel_type": "im", "ts": "2.0", **change})
    await slack.say("UOTHERBOT", "CGENERAL", f"<@{BOT}> hello", bot_id="B2")
    await slack.say("USLACK", dm, "A notice")
    await slack.say("USLACKBOT", dm, "A reminder")
    await slack.say(BOT, dm, "Noted.", bot_id="B1")
    await slack.say("UBEN", "CGENERAL", "<!everyone> lunch is here")
    await slack.say("UBEN", "CGROUP", "a group DM is not a DM")
    await slack.say("UCY", "CGENERAL", f"set the topic: ask <@{BOT}>", subtype="channel_topic")
    await slack.event({"type": "emoji_changed"})
    await connect.stop()
    assert len(slack.posts) == len(model.requests) == 1


@pytest.mark.parametrize("subtype", ["file_share", "thread_broadcast"])
async def test_a_post_with_a_file_or_sent_to_the_channel_too_is_a_persons(slack, subtype):
    assert (await slack.tell("UANA", "Look", subtype=subtype)).text == "Noted."


async def test_the_model_reads_a_message_as_people_do(slack, model):
    await slack.ask(
        "UANA",
        "CGENERAL",
        "tell <@UBEN> in <#CRANDOM|random>, <!here>: 1 &lt; 2 &amp;&amp; &amp;lt; "
        "<https://a.example/?x=1&amp;y=2|docs> <http://b.example|b.example> <mailto:a@b.example|a@b.example>",
    )
    said = (
        "tell @Ben in #random, @here: 1 < 2 && &lt; docs (https://a.example/?x=1&y=2) b.example a@b.example"
    )
    assert said in model.last_prompt
    assert BOT not in model.last_prompt


@pytest.mark.parametrize("text", ["", "🎉", "word " * 8000], ids=["empty", "emoji", "longest"])
async def test_any_message_that_slack_can_deliver_is_answered(slack, text):
    assert "Sorry" not in (await slack.tell("UANA", text)).text


async def test_a_slow_lookup_neither_reorders_a_channel_nor_holds_up_another(slack, model):
    await slack.tell("UBEN", "Hello")
    await slack.ask("UBEN", "CGENERAL", "hello")
    slack.add_user("UNEW", "Nia")
    slack.held["users.info"] = asyncio.Event()
    await slack.say("UNEW", "CGENERAL", "The key is under the mat")
    await slack.say("UBEN", "CGENERAL", f"<@{BOT}> where is the key?")
    assert (await slack.tell("UBEN", "Still there?")).channel == slack.dm("UBEN")
    slack.held["users.info"].set()
    await slack.until(lambda: len(slack.posts) == 4)
    assert "under the mat" in model.last_prompt


async def test_a_slow_answer_does_not_hold_up_the_channels_other_threads(slack, model):
    model.say([gate := Gate(), "Slow."], "Quick.")
    await slack.say("UANA", "CGENERAL", f"<@{BOT}> think hard")
    await gate.reached.wait()
    assert (await slack.ask("UBEN", "CGENERAL", "hi", thread_ts="1700000000.1")).text == "Quick."
    gate.open()
    await slack.until(lambda: len(slack.posts) == 2)


async def test_the_bot_answers_after_slack_renews_the_socket(slack):
    await slack.ask_to_reconnect()
    assert (await slack.tell("UANA", "Hello")).text == "Noted."


async def test_a_malformed_event_is_logged_without_its_text_and_the_next_works(slack, caplog):
    await slack.event(slack.message("UANA", slack.dm("UANA"), "my secret", ts="my secret"))
    await slack.tell("UANA", "Hello")
    assert "could not be handled" in caplog.text
    assert "my secret" not in caplog.text
