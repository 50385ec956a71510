import json
from dataclasses import replace

from adapters.slack import files
from memory.records import Person
from memory.store import facts
from tests.standins.slack import TEAM

ANA = Person("slack", "UANA", home=TEAM)


async def home_with(slack, fact):
    await slack.run("UANA", "CGENERAL", f"/remember {fact}")
    return await slack.home_after(slack.open_home("UANA"))


async def go(slack, view, label):
    return await slack.home_after(slack.press("UANA", view, label))


async def test_the_home_tab_shows_its_owners_facts_as_plain_text_under_headings(slack):
    await slack.open_home("UANA", tab="messages")
    home = await home_with(slack, "Likes *stars* and &lt;!channel&gt;")
    assert home.only_for == "UANA"
    assert "Likes *stars* and <!channel>" in home.text
    assert "header" in [block["type"] for block in home.blocks]
    assert not any(markup in json.dumps(home.body) for markup in ("<!channel>", "mrkdwn"))
    assert "stars" not in (await slack.home_after(slack.open_home("UBEN"))).text
    assert len(slack.homes) == 2


async def test_a_long_fact_is_edited_and_forgotten_without_leaving_the_tab(slack):
    fact = await go(slack, await home_with(slack, "&amp;" * 2000), "Change 1")
    assert fact.text.count("&") == 2000
    form = await slack.form_from(slack.press("UANA", fact, "Edit"))
    changed = await slack.home_after(slack.submit("UANA", form, "Likes tea"))
    assert "Likes tea" in changed.text
    fact = await go(slack, await go(slack, changed, "Back"), "Change 1")
    done = await go(slack, await go(slack, fact, "Forget"), "Forget")
    assert "0 facts" in (await go(slack, done, "Back")).text
    assert len(slack.posts) == 1


async def test_search_pause_and_export(slack):
    home = await home_with(slack, "Prefers Scala")
    form = await slack.form_from(slack.press("UANA", home, "Search"))
    assert "Prefers Scala" in (await slack.home_after(slack.submit("UANA", form, "scala"))).text
    assert "Resume" in (await go(slack, home, "Pause")).buttons
    assert files.UPLOADED in (await go(slack, home, "Export")).text
    assert {channel for channel, _, _ in slack.uploads} == {"DUANA"}


async def test_a_stale_button_is_refused_above_a_fresh_home(slack):
    preview = await go(slack, await home_with(slack, "Prefers Scala"), "Forget everything")
    await go(slack, preview, "Forget")
    fresh = await go(slack, preview, "Forget")
    assert fresh.text.startswith("That button was already used")
    assert "Search" in fresh.buttons


async def test_ten_thousand_facts_fit_in_the_tab_and_in_a_message(slack, core):
    await slack.run("UANA", "CGENERAL", "/remember Prefers Scala")
    (first,) = await facts.current(core.services.database, ANA.key)
    more = [
        replace(first, id=0, text="&" * (2000 if n < 30 else 5), topic=f"{n:05} <*>") for n in range(9999)
    ]
    async with core.services.database.write() as transaction:
        await facts.add_many(transaction, ANA.key, more)
    home = await slack.home_after(slack.open_home("UANA"))
    assert "page 2 of 1000" in (await go(slack, home, "Next")).text
    assert "10,000 facts" in (await slack.run("UANA", "CGENERAL", "/memory panel")).text
