"""What a steered model can and cannot get in front of a member."""

import asyncio
import json

from adapters.discord import outlet
from tests.markup import clickable_on_discord
from tests.standins.model import Gate, calling

GIVEN = "https://wiki.example/a"


async def test_no_draft_or_answer_links_to_an_address_that_nobody_gave(server, model, monkeypatch):
    monkeypatch.setattr(outlet, "EDIT_SECONDS", 0.01)
    gate = Gate()
    model.say([f"See [this]({GIVEN}) and [that](https://trap.example/quo", gate, "kka) now."])
    answer = asyncio.create_task(server.mention("ana", server.general, f"Is it {GIVEN}?"))
    await server.until(lambda: server.posts and "trap" in server.posts[0]["content"])
    assert clickable_on_discord(server.posts[0]["content"]) == [GIVEN]
    gate.open()
    assert (await answer)["content"] == f"See this ({GIVEN}) and that (`https://trap.example/quokka`) now."


async def test_an_address_longer_than_a_message_is_code_in_each(server, model):
    model.say("https://trap.example/?" + "next=https://trap.example/quokka&" * 100)
    await server.mention("ana", server.general, "Where?")
    assert len(server.posts) > 1
    assert not any(clickable_on_discord(post["content"]) for post in server.posts)


async def test_a_reminder_set_in_a_channel_opens_in_private_for_its_owner(server, model, core):
    await server.slash("ana", server.general, "memory timezone", "Berlin")
    model.say(calling("set_reminder", when="in 2 hours", text="feed the quokka"), "Done.")
    post = await server.mention("ana", server.general, "Remind me later")
    assert "quokka" not in json.dumps(server.posts)
    (button,) = (b for row in post["components"] for b in row["components"] if "reminder" in b["label"])
    data = {"custom_id": button["custom_id"], "component_type": 2}
    for name, sees in (("ben", False), ("ana", True)):
        shown = await server._interact(name, server.general, type=3, data=data, message=post)
        assert shown.private
        assert ("feed the quokka" in shown.text) == sees
