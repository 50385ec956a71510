"""One member cannot hog a channel."""

from tests.standins.model import Gate
from tests.standins.slack import BOT


async def test_behind_twenty_mentions_another_person_waits_for_one_reply(slack, model):
    model.say([gate := Gate(), "Noted."])
    for number in range(20):
        await slack.say("UANA", "CGENERAL", f"<@{BOT}> ana-{number:02}")
    await slack.say("UBEN", "CGENERAL", f"<@{BOT}> ben-00")
    # Messages are taken in in order, so this refusal shows that all the others are waiting.
    await slack.say("UANA", "CGENERAL", f"<@{BOT}> One more")
    await slack.until(lambda: any("too many messages" in post.text for post in slack.posts))
    gate.open()
    await slack.until(lambda: not slack.conversing)
    asked = [prompt[-6:] for prompt in model.prompts]
    assert asked == ["ana-00", "ben-00", *(f"ana-{number:02}" for number in range(1, 20))]
