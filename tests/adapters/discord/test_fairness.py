"""One member cannot hog a channel."""

from tests.standins.discord import BOT
from tests.standins.model import Gate


async def test_behind_twenty_mentions_another_person_waits_for_one_reply(server, model):
    model.say([gate := Gate(), "Noted."])
    for number in range(20):
        await server.say("ana", server.general, f"<@{BOT}> ana-{number:02}")
    await server.say("ben", server.general, f"<@{BOT}> ben-00")
    # Messages are taken in in order, so this refusal shows that all the others are waiting.
    assert "too many messages" in (await server.mention("ana", server.general, "One more"))["content"]
    gate.open()
    await server.until(lambda: sum(post["content"] == "Noted." for post in server.posts) == 21)
    asked = [prompt[-6:] for prompt in model.prompts]
    assert asked == ["ana-00", "ben-00", *(f"ana-{number:02}" for number in range(1, 20))]
