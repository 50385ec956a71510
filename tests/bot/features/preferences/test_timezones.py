"""Each person's time zone."""

import json

import pytest

from adapters.console.events import Session
from adapters.console.json_lines import answer_line
from memory.records import Person

NIGHT = "2026-03-03T03:00Z"


async def test_a_chosen_zone_beats_the_platforms_which_beats_the_hosts(start_chat, model):
    chat = await start_chat(CONFIDANT_TIMEZONE="Europe/Berlin")

    async def clock(user="ana", **more):
        await chat.direct(user, "What time is it?", at=NIGHT, **more)
        return model.last_prompt

    assert "2026-03-03 04:00 (Europe/Berlin)" in await clock()
    assert "2026-03-02 19:00" in await clock(timezone="America/Los_Angeles", locale="en-US")
    assert "2026-03-02 19:00" in await clock()
    await chat.direct("ana", "/memory timezone tokyo")
    assert "12:00 (Asia/Tokyo)" in await clock(timezone="America/Los_Angeles")
    assert "(Europe/Berlin)" in await clock("ben")
    assert "America/Los_Angeles" in (await chat.direct("ana", "/memory timezone auto")).reply
    await chat.forget("ana", "all")
    assert "(Europe/Berlin)" in await clock()


async def test_background_learning_dates_a_message_on_the_persons_clock(chat, model):
    await chat.direct("ana", "I have my driving test tomorrow", at=NIGHT, timezone="America/Los_Angeles")
    await chat.settle()
    assert "Mon 2026-03-02" in json.dumps(model.learning_requests[0])


async def test_a_paused_persons_zone_is_used_and_not_kept(chat):
    await chat.direct("ana", "/memory pause")
    assert "Tokyo" in (await chat.direct("ana", "/memory timezone", timezone="Asia/Tokyo")).reply
    assert "UTC" in (await chat.direct("ana", "/memory timezone")).reply


@pytest.mark.parametrize("typed", ["Atlantis", "America", "UTC+15", "IST", "Brazil", "United States"])
async def test_an_unclear_zone_changes_nothing(chat, typed):
    assert "Your time zone is" not in (await chat.direct("ana", f"/memory timezone {typed}")).reply
    assert "UTC" in (await chat.direct("ana", "/memory timezone")).reply


async def test_an_offset_an_abbreviation_or_a_country_names_a_zone(chat):
    for typed, zone in [
        ("GMT+2", "UTC+02:00"),
        ("utc-3:30", "UTC-03:30"),
        ("est", "America/New_York"),
        ("India", "Asia/Kolkata"),
        ("Deutschland", "Europe/Berlin"),
        ("日本", "Asia/Tokyo"),
    ]:
        assert f"is {zone}, where it is" in (await chat.direct("ana", f"/memory timezone {typed}")).reply


async def test_an_abbreviation_of_several_zones_gets_a_button_for_each(chat):
    assert {"Asia/Kolkata", "Europe/Dublin"} <= {*(await chat.direct("ana", "/memory timezone IST")).buttons}
    assert "Europe/Dublin, where it is" in (await chat.press("ana", "Europe/Dublin")).reply


async def test_a_city_is_known_by_its_name_in_each_of_the_bots_languages(chat):
    for city, zone in [
        ("東京", "Asia/Tokyo"),
        ("上海", "Asia/Shanghai"),
        ("Londres", "Europe/London"),
        ("wien", "Europe/Vienna"),
        ("Nueva York", "America/New_York"),
        ("ブエノスアイレス", "Buenos_Aires"),
    ]:
        assert f"{zone}, where it is" in (await chat.direct("ana", f"/memory timezone {city}")).reply


async def test_zones_are_suggested_and_a_scripts_is_checked(core):
    found = await core.suggest(Person("console", "ana"), "memory timezone", "new yo")
    assert found == [("America/New_York", "America/New_York")]
    assert "IANA" in (await answer_line(Session(core), b'{"text": "hi", "timezone": "Mars"}'))["error"]
