import json
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.slack import rendering
from adapters.slack.markup import escape_markdown
from bot.events import Button, Item, Reply
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, PING, Post, broken_limit, broken_view


async def long_answer(slack, model, text):
    """The posts that `text` took. The next turn's answer shows that they are all there."""
    model.say(text, "Next.")
    await slack.tell("UANA", "Go on")
    await slack.tell("UANA", "Thanks")
    await slack.until(lambda: slack.posts[-1].text == "Next.")
    return slack.posts[:-1]


async def test_markdown_goes_to_slack_as_markdown_without_previews(slack, model):
    text = "# Plan\n\n**Do** https://a.example/?x=1&y=2\n\n> quoted\n\n```c\nif (a < b && c) {}\n```"
    model.say(text)
    answer = await slack.tell("UANA", "Plan <https://a.example/?x=1&amp;y=2>")
    assert answer.body["markdown_text"] == text
    assert answer.body["unfurl_links"] is answer.body["unfurl_media"] is False


async def test_a_long_answer_takes_several_messages(slack, model):
    posts = await long_answer(slack, model, "word " * 820)
    assert len(posts) == 2
    assert sum(post.text.count("word") for post in posts) == 820


async def test_a_long_code_block_is_fenced_in_every_message(slack, model):
    lines = [f"total_{number} = left < right and measure({number})" for number in range(150)]
    posts = await long_answer(slack, model, "\n".join(["```python", *lines, "```"]))
    assert len(posts) > 1
    assert all(post.text.count("```") == 2 for post in posts)
    assert [line for post in posts for line in post.body["markdown_text"].splitlines()[1:-1]] == lines


async def test_an_empty_answer_is_an_apology_and_later_answers_do_not_lag(slack, model):
    model.say("", "Second.")
    assert "Sorry" in (await slack.tell("UANA", "One")).text
    assert (await slack.tell("UANA", "Two")).text == "Second."


async def test_the_model_cannot_ping_anyone(slack, model):
    model.say(["<!chan", "nel> @everyone <@UBEN> `<!here>` <!subteam^S1>\n```\n<!everyone>\n```"])
    answer = await slack.ask("UANA", "CGENERAL", "wake them")
    assert not PING.search(json.dumps(answer.body))
    assert "@everyone" not in answer.text
    assert "link_names" not in answer.body


@pytest.mark.parametrize("steps", [["<thi", "nk>hush</th", "ink>Hello."], ["Hello.<think>hush"]])
async def test_thoughts_are_neither_posted_nor_stored(slack, model, steps):
    model.say(steps)
    assert (await slack.tell("UANA", "Hi")).text == "Hello."
    await slack.tell("UANA", "Again")
    assert "hush" not in model.last_prompt


async def test_a_rate_limited_post_is_tried_again(slack):
    slack.fail_next["chat.postMessage"].append("ratelimited")
    assert (await slack.tell("UANA", "Hello")).text == "Noted."


async def test_markdown_that_slack_cannot_render_arrives_as_plain_text(slack, model):
    slack.fail_next["chat.postMessage"].append("invalid_blocks")
    model.say("Hi <!here>\n| a |\n|---|")
    answer = await slack.tell("UANA", "Tables, please")
    assert answer.text == "Hi <!here>\n| a |\n|---|"
    assert not PING.search(answer.body["text"])


async def test_a_refused_post_is_logged_but_no_text_or_token_ever_is(slack, model, caplog):
    caplog.set_level(logging.DEBUG, "adapters")
    slack.broken["chat.postMessage"] = "not_in_channel"
    model.say("a secret answer", "Second.")
    await slack.say("UANA", slack.dm("UANA"), "a secret question")
    await slack.until(lambda: slack.called("chat.postMessage") and not slack.conversing)
    slack.broken.clear()
    assert (await slack.tell("UANA", "Again")).text == "Second."
    assert "not_in_channel" in caplog.text
    assert not any(secret in caplog.text for secret in ("a secret", BOT_TOKEN, APP_TOKEN))


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("a < b > c", "a &lt; b &gt; c"),
        ("`List<T>` and List<T>", "`List<T>` and List&lt;T&gt;"),
        ("<https://a.example>", "https://a.example"),
        ("<https://a.example|your bank>", "&lt;https://a.example|your bank&gt;"),
        ("```\n<!DOCTYPE html>\n<p>\n```\n<p>", "```\n<!DOCTYPE html>\n<p>\n```\n&lt;p&gt;"),
        ("ana@here.example", "ana@here.example"),
        ("皆さん@hereです", "皆さん@\N{WORD JOINER}hereです"),
    ],
)
def test_escaping_leaves_code_and_addresses_alone(written, sent):
    assert escape_markdown(written) == sent


fragments = st.sampled_from(
    ["<!here>", "<@U1>", "&", "&lt;", "```", "`", "\n", " ", "*a*", "🎉", "@here", "x"]
)
texts = st.lists(st.tuples(fragments, st.sampled_from([1, 1, 2, 700])), max_size=6).map(
    lambda runs: "".join(fragment * count for fragment, count in runs)
)


@settings(max_examples=60)
@given(texts.filter(str.strip), st.booleans(), st.lists(texts, max_size=10), st.sampled_from([0, 2, 20]))
def test_any_reply_fits_pings_nobody_and_keeps_its_plain_text(text, markdown, entries, buttons):
    reply = Reply(
        text,
        markdown=markdown,
        items=[Item("", entry, group="" if not markdown else entry) for entry in entries],
        buttons=[Button("Forget", f"id-{number}") for number in range(buttons)],
    )
    messages = rendering.messages(reply)
    assert not any(map(broken_limit, messages))
    assert not any(broken_limit(rendering.in_blocks(message)) for message in messages)
    assert not broken_view(rendering.home(reply))
    assert not PING.search(json.dumps([*messages, rendering.home(reply)]))
    if not markdown:
        shown = "".join(Post(message, "C", "1").text for message in messages)
        assert "".join(shown.split()) == "".join("".join([text, *entries]).split())


async def test_a_made_up_address_is_no_link_where_slack_refuses_the_markdown(slack, model):
    model.say("See https://made.example/up")
    slack.fail_next["chat.postMessage"].append("invalid_blocks")
    posted = (await slack.tell("UANA", "Where?")).body["text"]
    assert "made" in posted
    assert "https://made.example" not in posted
