from datetime import UTC, datetime

import pytest

from bot.text.dates import start_of_period

FRIDAY = datetime(2026, 3, 6, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("this week", "03-02 00:00"),
        ("What happened here this week?", "03-02 00:00"),
        ("¿Qué ha pasado esta semana?", "03-02 00:00"),
        ("Was ist diese Woche passiert?", "03-02 00:00"),
        ("Recap the past week", "02-27 00:00"),
        ("Sum up the last hour", "03-06 14:00"),
        ("What was said this morning?", "03-06 00:00"),
        ("What did I miss last night?", "03-05 00:00"),
        ("What did I miss over the weekend?", "02-28 00:00"),
        ("5d", "03-01 00:00"),
    ],
)
def test_a_period_begins_where_people_mean_it_to(text, start):
    assert f"{start_of_period(text, FRIDAY):%m-%d %H:%M}" == start
