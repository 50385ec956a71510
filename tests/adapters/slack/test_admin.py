import pytest

from memory.records import Person
from tests.standins.slack import TEAM


@pytest.fixture(autouse=True)
def ben_is_an_admin(workspace):
    workspace.users["UBEN"]["is_admin"] = True


async def test_erase_takes_a_mention(slack):
    await slack.ask("UANA", "CGENERAL", "my bicycle is green")
    preview = await slack.run("UBEN", "CGENERAL", "/confidant erase <@UANA|ana>")
    assert "Erased" in (await slack.click("UBEN", preview, "Erase")).text


async def test_limits_take_mentions_after_a_slash_or_a_mention(slack):
    await slack.run("UBEN", "CGENERAL", "/confidant limits block <#CRANDOM|random>")
    lists = await slack.ask("UBEN", "CGENERAL", "/confidant limits block <@UCY>")
    assert "Blocked: channel:CRANDOM person:UCY" in lists.text
    assert "not allowed" in (await slack.ask("UANA", "CRANDOM", "hello")).text


async def test_a_persona_gets_names_and_is_shown_as_plain_text(slack):
    shown = await slack.ask("UBEN", "CGENERAL", "/confidant persona *Serve* <@UANA> <!here>")
    assert "*Serve* @Ana @here" in shown.text.splitlines()
    assert [block["text"]["type"] for block in shown.blocks if block["type"] != "actions"] == ["plain_text"]


@pytest.mark.parametrize(
    ("user", "home", "space", "belongs"),
    [
        ("UANA", TEAM, TEAM, True),
        ("UANA", TEAM, "T2", False),
        ("UANA", "T2", TEAM, False),
        ("UGUEST", TEAM, TEAM, False),
        ("UNOBODY", TEAM, TEAM, None),
    ],
)
async def test_only_a_full_member_belongs_to_the_workspace(slack, attached, user, home, space, belongs):
    assert await attached["slack"].belongs(Person("slack", user, home=home), {space}, {"S1"}) is belongs
