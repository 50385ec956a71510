"""Enterprise Grid: one member, several workspaces."""

import pytest
from sqlalchemy import select

from bot.events import Command
from memory.records import Person, Place
from memory.store import schema
from tests.standins.slack import TEAM

ORG, SIBLING = "E1", "T2"


def join_org(workspace, user="UANA", teams=(TEAM, SIBLING), **fields):
    workspace.org = ORG
    workspace.users[user] |= {"enterprise_user": {"enterprise_id": ORG, "teams": list(teams)}, **fields}


async def run_as(core, home, text):
    """Run a command in Ana's DM, under the key that she has in this home."""
    person = Person("slack", "UANA", "Ana", home=home)
    return (await core.command(Command(person=person, place=Place.direct(person), text=text))).as_text


async def tables_naming(core, key):
    fetch = core.services.database.fetch
    return [name for name, table in schema.metadata.tables.items() if key in str(await fetch(select(table)))]


async def test_a_member_is_one_person_whichever_workspace_slack_names(workspace, core, connect, model):
    join_org(workspace)
    await connect(core)
    command = workspace.command("UANA", "DUANA", "/remember Keeps an axolotl", team=SIBLING)
    await workspace.click("UANA", await workspace.answer_to(command), "Everywhere")
    for team in (TEAM, SIBLING, ORG):
        await workspace.ask("UANA", "CCONNECT", "What pet do I keep?", user_team=team)
        assert "axolotl" in model.last_prompt
    assert "axolotl" in (await workspace.run("UANA", "CGENERAL", "/memory list")).text
    assert await tables_naming(core, f"slack/{SIBLING}/UANA") == []


@pytest.mark.both_databases
async def test_a_member_keeps_everything_when_the_workspace_joins_an_org(workspace, core, connect, model):
    await connect(core)
    await workspace.run("UANA", "CGENERAL", "/remember Keeps an axolotl")
    await workspace.ask("UANA", "CGENERAL", "My bicycle is green")
    await workspace.tell("UANA", "I live in Oslo")
    await workspace.run("UANA", "DUANA", "/remember Plays the oboe")
    await workspace.run("UANA", "DUANA", "/memory new")
    await core.settle()
    secret = workspace.message("UANA", "DUANA", "My locker is number 4711")
    await workspace.answer_to(workspace.event(secret))
    preview = await workspace.run("UANA", "DUANA", "/forget axolotl")
    await connect.stop()

    join_org(workspace)
    await connect(core)
    await workspace.home_after(workspace.open_home("UANA"))
    assert await tables_naming(core, f"slack/{TEAM}/UANA") == []
    await workspace.tell("UANA", "Go on")
    assert "4711" in model.last_prompt
    await core.settle()
    await workspace.ask("UANA", "CRANDOM", "What colour is my bicycle, and which is my locker?")
    assert ("green" in model.last_prompt, "4711" in model.last_prompt) == (True, False)
    assert len(workspace.notices) <= 1
    await workspace.click("UANA", preview, "Forget")
    await workspace.delete(secret)
    await connect.stop()
    assert "axolotl" not in await run_as(core, ORG, "/memory list")
    assert "4711" not in await run_as(core, ORG, "/forget all")


@pytest.mark.both_databases
async def test_facts_under_several_keys_get_distinct_numbers_and_a_pause_wins(workspace, core, connect):
    for home, fact in ((ORG, "Keeps bees"), (TEAM, "Plays the oboe"), (SIBLING, "Speaks Welsh")):
        await run_as(core, home, f"/remember {fact}")
    await run_as(core, ORG, "/memory resume")
    await run_as(core, SIBLING, "/memory pause")
    join_org(workspace)
    for _ in range(2):
        await connect(core)
        await workspace.tell("UANA", "My locker is number 4711")
        await connect.stop()
        listed = await run_as(core, ORG, "/memory list")
        assert all(fact in listed for fact in ("1. Keeps bees", "2. Plays the oboe", "3. Speaks Welsh"))
    assert "4711" not in await run_as(core, ORG, "/forget all")


async def test_a_stranger_with_a_members_id_is_never_merged(workspace, core, connect, model):
    await run_as(core, "TOTHER", "/remember Speaks Welsh")
    join_org(workspace)
    await connect(core)
    await workspace.click("UANA", await workspace.run("UANA", "DUANA", "/remember Keeps bees"), "Everywhere")
    await workspace.ask("UANA", "CCONNECT", "What do I keep?", user_team="TOTHER")
    assert "bees" not in model.last_prompt
    assert "Welsh" not in (await workspace.run("UANA", "DUANA", "/memory list")).text
    assert "Welsh" in await run_as(core, "TOTHER", "/memory list")


async def test_a_pause_holds_while_slack_does_not_say_who_a_member_is(workspace, core, connect):
    await run_as(core, ORG, "/memory pause")
    join_org(workspace)
    workspace.broken["users.info"] = "internal_error"
    await connect(core)
    await workspace.tell("UANA", "My locker is number 4711", team=SIBLING)
    assert await tables_naming(core, "number 4711") == []


@pytest.mark.parametrize(
    ("admin_of", "teams", "typed_in", "allowed"),
    [
        (TEAM, [TEAM, SIBLING], TEAM, True),
        (TEAM, [TEAM, SIBLING], SIBLING, False),
        (SIBLING, [TEAM, SIBLING], TEAM, False),
        (ORG, [SIBLING], TEAM, False),
    ],
)
async def test_an_admin_of_one_workspace_is_no_admin_of_another(
    workspace, core, connect, admin_of, teams, typed_in, allowed
):
    join_org(workspace, teams=teams, team_id=admin_of, is_admin=True)
    await connect(core)
    command = workspace.command("UANA", "CGENERAL", "/confidant channel off", team=typed_in)
    assert ("Only an admin" not in (await workspace.answer_to(command)).text) == allowed
