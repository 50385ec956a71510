import re

from memory.records import Person
from tests import many_facts


async def test_five_hundred_facts_go_down_to_twenty_in_five_actions(server, core):
    ana = Person("discord", server.user("ana")["id"])
    await server.slash("ana", server.general, "memory resume")
    await many_facts.fill(core, ana)
    everything = await server.slash("ana", server.general, "memory list")
    count = re.search(r"(\d+) facts", everything.text)[1]
    found = await server.slash("ana", server.general, "memory list", "cousin")
    numbers = re.search(r"numbered ([\d ]+)", found.text)[1]
    preview = await server.slash(
        "ana", server.general, "memory edit", f"1-{count} except {numbers}", "forget"
    )
    preview = await server.pick("ana", preview, "allergic", "Oslo")
    assert preview.private
    assert "Forget 480 facts?" in preview.text
    assert len(await many_facts.left(core, ana)) == 500
    await server.press("ana", preview, "Forget")
    assert await many_facts.left(core, ana) == many_facts.WORTH_KEEPING
