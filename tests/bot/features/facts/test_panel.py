import asyncio

from adapters.console.events import Answer, Session
from adapters.console.line import Line
from tests.standins.model import Gate


async def test_the_panel_groups_facts_by_topic_and_every_step_has_a_way_back(chat):
    for text in ("I love cooking pasta", "I play the violin in a band", "I like spicy food"):
        await chat.direct("ana", f"/remember {text}")
    panel = await chat.mention("ana", "general", "/memory panel")
    assert panel.private
    assert panel.texts == ["I love cooking pasta", "I like spicy food", "I play the violin in a band"]
    for label in ("Change 2", "Forget", "Forget"):
        assert "Back" in (await chat.press("ana", label)).buttons
    assert len((await chat.press("ana", "Back")).memories) == 2
    assert "Resume" in (await chat.press("ana", "Pause")).buttons
    assert (await chat.press("ana", "Export")).files
    assert (await chat.direct("ben", "/memory panel")).memories == []


class Watching(Answer):
    def __init__(self):
        super().__init__()
        self.drafts = asyncio.Queue()

    def draft(self, current):
        self.drafts.put_nowait(current)


async def test_a_draft_shows_no_thought_and_nothing_once_its_memory_is_forgotten(chat, model):
    await chat.direct("ana", "/remember Owns a quokka")
    gate, watching = Gate(), Watching()
    model.say(["<thi", "nk>hm</think>You own a quokka", gate, "."])
    asking = asyncio.create_task(Session(chat.core).send(Line(user="ana", text="What do I own?"), watching))
    shown = ""
    while not shown:
        current = await watching.drafts.get()
        shown = await current()
    assert shown == "You own a quokka"
    await chat.forget("ana", "quokka")
    assert await current() == ""
    gate.open()
    assert "quokka" not in (await asking).reply.text
