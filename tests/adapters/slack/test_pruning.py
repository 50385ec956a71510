import re

from memory.records import Person
from tests import many_facts
from tests.standins.slack import TEAM

ANA = Person("slack", "UANA", home=TEAM)


async def test_five_hundred_facts_go_down_to_twenty_in_five_actions(slack, core):
    await slack.run("UANA", "CGENERAL", "/memory resume")
    await many_facts.fill(core, ANA)
    count = re.search(r"(\d+) facts", (await slack.run("UANA", "CGENERAL", "/memory list")).text)[1]
    found = await slack.run("UANA", "CGENERAL", "/memory list cousin")
    numbers = re.search(r"numbered ([\d ]+)", found.text)[1]
    preview = await slack.run("UANA", "CGENERAL", f"/memory edit 1-{count} except {numbers} forget")
    preview = await slack.answer_to(slack.pick("UANA", preview, "allergic", "Oslo"))
    assert preview.only_for == "UANA"
    assert "Forget 480 facts?" in preview.text
    assert len(await many_facts.left(core, ANA)) == 500
    await slack.click("UANA", preview, "Forget")
    assert await many_facts.left(core, ANA) == many_facts.WORTH_KEEPING
