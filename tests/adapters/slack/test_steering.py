"""What a steered model can and cannot get in front of a member."""

from adapters.slack import outlet
from tests.markup import clickable_in_commonmark
from tests.standins.model import Gate, calling
from tests.standins.slack import BOT

GIVEN = "https://wiki.example/a"


async def test_no_draft_or_answer_links_to_an_address_that_nobody_gave(slack, model, monkeypatch):
    monkeypatch.setattr(outlet, "EDIT_SECONDS", 0.01)
    gate = Gate()
    model.say([f"<{GIVEN}|This>, www.trap.example and [that](https://trap.example/quo", gate, "kka)."])
    await slack.say("UANA", "CGENERAL", f"<@{BOT}> Is it <{GIVEN}>?")
    await slack.until(lambda: slack.posts and "quo" in slack.posts[0].text)
    (post,) = slack.posts
    assert clickable_in_commonmark(post.body["markdown_text"]) == [GIVEN]
    gate.open()
    await slack.until(lambda: not slack.conversing)
    assert post.text == f"This ({GIVEN}), `www.trap.example` and that (`https://trap.example/quokka`)."


async def test_a_reminder_set_in_a_channel_is_shown_to_its_owner_alone(slack, model):
    await slack.run("UANA", "CGENERAL", "/memory timezone Berlin")
    model.say(calling("set_reminder", when="in 2 hours", text="feed the quokka"), "Done.")
    await slack.ask("UANA", "CGENERAL", "Remind me later")
    assert [post.only_for for post in slack.posts if "feed the quokka" in post.text] == ["UANA"]
