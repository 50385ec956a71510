from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.dates import Calendar, Upcoming, zones
from memory.dates.vocabulary import LANGUAGES

FRIDAY = datetime(2026, 3, 6, 15, tzinfo=UTC)


def readings(line, language="en", locale=None):
    return Calendar(FRIDAY, language, locale).upcoming(line)


def dues(line, language="en", locale=None):
    return [f"{reading.moment:%m-%d %H:%M}" for reading in readings(line, language, locale)]


@pytest.mark.parametrize(
    ("language", "text", "start"),
    [
        ("en", "this week", "03-02 00:00"),
        ("en", "the past week", "02-27 00:00"),
        ("en", "the last hour", "03-06 14:00"),
        ("en", "5d", "03-01 00:00"),
        ("en", "since Monday", "03-02 00:00"),
        ("es", "esta semana", "03-02 00:00"),
        ("de", "diese Woche", "03-02 00:00"),
        ("de", "seit gestern", "03-05 00:00"),
        ("fr", "depuis lundi", "03-02 00:00"),
        ("pt", "desde ontem", "03-05 00:00"),
        ("ja", "月曜から", "03-02 00:00"),
        ("zh", "从周一以来", "03-02 00:00"),
    ],
)
def test_a_period_begins_where_people_mean_it_to(language, text, start):
    assert [f"{span.since:%m-%d %H:%M}" for span in Calendar(FRIDAY, language).past(text)] == [start]


@pytest.mark.parametrize(
    ("language", "text", "period"),
    [
        ("en", "Monday to Tuesday", "02 00:00 03 23:59"),
        ("en", "Monday to Friday", "02 00:00 06 15:00"),
        ("en", "Monday 9am to 11am", "02 09:00 02 11:00"),
        ("es", "del lunes al martes", "02 00:00 03 23:59"),
        ("ja", "昨日の9時から12時まで", "05 09:00 05 12:00"),
    ],
)
def test_a_period_ends_where_people_mean_it_to(language, text, period):
    (span,) = Calendar(FRIDAY, language).past(text)
    assert f"{span.since:%d %H:%M} {span.until:%d %H:%M}" == period


@pytest.mark.parametrize(
    ("text", "locale", "days"),
    [
        ("10.03.2026", "de", ["03-10"]),
        ("10/03/2026", "en-GB", ["03-10"]),
        ("10/03/2026", "en-US", ["10-03"]),
        ("10/03/2026", None, ["03-10", "10-03"]),
        ("25/03/2026", None, ["03-25"]),
        ("2026/3/10", "de", ["03-10"]),
        ("31/02/2026", "de", []),
    ],
)
def test_day_and_month_are_in_the_order_of_the_locale(text, locale, days):
    assert sorted(f"{day:%m-%d}" for day in Calendar(FRIDAY, locale=locale).days(text)) == days


@pytest.mark.parametrize(
    ("language", "when", "text", "due"),
    [
        ("ja", "明日の午前9時に", "薬を飲む", "03-07 09:00"),
        ("ja", "明日9時半 ", "会議", "03-07 09:30"),
        ("ja", "2時間後に", "お茶", "03-06 17:00"),
        ("ja", "1時間半後に", "お茶", "03-06 16:30"),
        ("ja", "３０分後", "洗濯", "03-06 15:30"),
        ("ja", "来週の月曜日の午後三時十五分に", "電話", "03-09 15:15"),
        ("ja", "今夜8時、", "電話", "03-06 20:00"),
        ("ja", "明日の朝 ", "ゴミ出し", "03-07 09:00"),
        ("ja", "4月1日の昼に", "電話", "04-01 12:00"),
        ("ja", "明日", "にんじんを買う", "03-07 15:00"),
        ("zh", "两小时后", "喝水", "03-06 17:00"),
        ("zh", "一个半小时后", "喝水", "03-06 16:30"),
        ("zh", "半小时后 ", "喝水", "03-06 15:30"),
        ("zh", "明天9点", "开会", "03-07 09:00"),
        ("zh", "明天上午9点半", "一起开会", "03-07 09:30"),
        ("zh", "周五下午3点", "开会", "03-13 15:00"),
        ("zh", "周五下午四点一刻，", "开会", "03-06 16:15"),
        ("zh", "下周三晚上十二点", "抢票", "03-12 00:00"),
        ("zh", "3天后中午1点", "吃饭", "03-09 13:00"),
        ("zh", "明天", "买一点水果", "03-07 15:00"),
        ("de", "morgen früh ", "Müll", "03-07 09:00"),
        ("de", "morgen um 9 Uhr ", "Müll", "03-07 09:00"),
        ("de", "Montag 15 Uhr ", "Müll", "03-09 15:00"),
        ("de", "am Freitag um 16.30 Uhr ", "Müll", "03-06 16:30"),
        ("de", "nächsten Freitag um 16 Uhr ", "Müll", "03-13 16:00"),
        ("de", "Montag Morgen um halb neun ", "Müll", "03-09 08:30"),
        ("de", "heute Abend um 8 ", "eine Mail", "03-06 20:00"),
        ("de", "in einer halben Stunde ", "Tee", "03-06 15:30"),
        ("de", "in 2 Stunden ", "3 Eier", "03-06 17:00"),
        ("de", "am 24.12. um 18 Uhr ", "Baum", "12-24 18:00"),
        ("de", "in 2 Monaten ", "Zahnarzt", "05-06 15:00"),
        ("de", "tomorrow at 9am ", "Müll", "03-07 09:00"),
        ("fr", "demain matin ", "pain", "03-07 09:00"),
        ("fr", "lundi prochain ", "pain", "03-09 09:00"),
        ("fr", "demain à 9h ", "pain", "03-07 09:00"),
        ("fr", "demain 14h30 ", "un café", "03-07 14:30"),
        ("fr", "ce soir à huit heures et quart ", "pain", "03-06 20:15"),
        ("fr", "demain à 2h du matin ", "pain", "03-07 02:00"),
        ("fr", "demain après-midi ", "le pain", "03-07 15:00"),
        ("fr", "demain à midi ", "pain", "03-07 12:00"),
        ("fr", "dans 1h30 ", "pain", "03-06 16:30"),
        ("fr", "dans un quart d’heure ", "pain", "03-06 15:15"),
        ("fr", "le 1er mai à 9h ", "muguet", "05-01 09:00"),
        ("fr", "9h ", "pain", "03-07 09:00"),
        ("es", "mañana a las 9 ", "pan", "03-07 09:00"),
        ("es", "mañana por la mañana ", "pan", "03-07 09:00"),
        ("es", "pasado mañana a las 5 y media de la tarde ", "pan", "03-08 17:30"),
        ("es", "el lunes que viene a las 9 pm ", "pan", "03-09 21:00"),
        ("es", "dentro de hora y media ", "pan", "03-06 16:30"),
        ("es", "17:00 ", "segunda dosis", "03-06 17:00"),
        ("es", "3/4 ", "pan", "04-03 09:00"),
        ("es", "17:00 -0300 ", "pan", "03-06 20:00"),
        ("fr", "dans trois quarts d'heure ", "pain", "03-06 15:45"),
        ("pt", "amanhã às 9h ", "pão", "03-07 09:00"),
        ("pt", "amanha de manha ", "pão", "03-07 09:00"),
        ("pt", "na próxima segunda às 3 da tarde ", "pão", "03-09 15:00"),
        ("pt", "hoje à noite ", "pão", "03-06 19:00"),
        ("pt", "daqui a meia hora ", "pão", "03-06 15:30"),
        ("pt", "dia 9 de maio às 10h30 ", "pão", "05-09 10:30"),
        ("de", "Mo 15 Uhr ", "Tee", "03-09 15:00"),
        ("en", "Monday 3pm ", "1:1 with Sam", "03-09 15:00"),
        ("en", "tomorrow evening at 7:30 ", "call Jo", "03-07 19:30"),
        ("en", "tonight at 11 ", "lock up", "03-06 23:00"),
        ("en", "tomorrow 9am ", "second dose", "03-07 09:00"),
        ("en", "July 6 3pm ET ", "webinar", "07-06 19:00"),
        ("es", "mañana a las 9 menos cuarto ", "pan", "03-07 08:45"),
        ("de", "morgen um zehn vor neun ", "Müll", "03-07 08:50"),
        ("fr", "demain à dix-huit heures ", "pain", "03-07 18:00"),
        ("es", "mañana a las nueve y veinticinco ", "pan", "03-07 09:25"),
        ("de", "morgen viertel nach 9 ", "Müll", "03-07 09:15"),
        ("de", "in 2 Monaten um 9 Uhr ", "Zahnarzt", "05-06 09:00"),
        ("ja", "来月5日 ", "家賃", "04-05 09:00"),
        ("ja", "明日", "朝食を作る", "03-07 15:00"),
        ("ja", "明日9時5分前に", "電話", "03-07 08:55"),
        ("zh", "明天9点差5分", "开会", "03-07 08:55"),
        ("en", "tonight at midnight ", "submit", "03-07 00:00"),
        ("en", "tonight at 1am ", "submit", "03-07 01:00"),
        ("en", "tomorrow 4:30p ", "call", "03-07 16:30"),
        ("en", "tomorrow 3pm US/Pacific ", "call", "03-07 23:00"),
        ("fr", "vendredi 13 à 10h ", "pain", "03-13 10:00"),
        ("de", "17h ", "Anruf", "03-06 17:00"),
        ("zh", "周六晚8点", "聚餐", "03-07 20:00"),
        ("zh", "明天九点零五", "开会", "03-07 09:05"),
        ("en", "2h ", "tea", "03-06 17:00"),
        ("en", "9 april at 5pm ", "tea", "04-09 17:00"),
        ("en", "in 1 minute and 60 seconds ", "tea", "03-06 15:02"),
        ("en", "Montag 15 Uhr ", "Müll", "03-09 15:00"),
        ("en", "明天上午9点", "开会", "03-07 09:00"),
    ],
)
def test_a_reminder_is_split_into_its_time_and_its_text(language, when, text, due):
    found = [(f"{one.moment:%m-%d %H:%M}", one.text, one.doubtful) for one in readings(when + text, language)]
    assert found == [(due, text, False)]


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("es", "mañana a las 3 pan"),
        ("en", "9 november 3 eggs"),
        ("en", "tomorrow between 9 and 10 call"),
        ("en", "tomorrow call Jo at 5pm"),
        ("en", "every day at 8am and 8pm pills"),
        ("en", "every Monday at 9am until June stand-up"),
        ("en", "at 5pm call Jo on Monday"),
        ("en", "15 minutes before 6pm call"),
        ("en", "2 days before March 20 buy a gift"),
        ("en", "the 3rd Friday of April pay"),
        ("en", "tomorrow at half 3 call"),
        ("en", "every month on the last day pay"),
        ("en", "every morning and evening pills"),
        ("ja", "毎月末に家賃"),
        ("zh", "每隔一天吃药"),
        ("es", "a las 9 pan"),
        ("es", "el 31 de febrero pan"),
        ("pt", "amanhã às 25h pão"),
        ("pt", "amanhã de madrugada pão"),
        ("fr", "demain à neuf heures vingt-cinq pain"),
        ("fr", "lundi en huit pain"),
        ("fr", "lundi 10 mars pain"),
        ("de", "morgen spätestens 9 Uhr Müll"),
        ("de", "nächste Woche um 9 Uhr Müll"),
        ("de", "Freitag 15 Müll"),
        ("de", "zwölf Eier kaufen"),
        ("de", "morgen zwischen 9 und 10 Tee"),
        ("fr", "demain en fin de matinée pain"),
        ("ja", "明日の深夜 電話"),
        ("zh", "明天3点开会"),
    ],
)
def test_a_time_that_could_be_misread_is_asked_about(language, line):
    found = readings(line, language)
    assert len(found) != 1 or found[0].doubtful


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tomorrow at 5 tea", ["03-07 05:00", "03-07 17:00"]),
        ("4/5 at 9am tea", ["04-05 09:00", "05-04 09:00"]),
        ("next Sunday at 9am tea", ["03-08 09:00", "03-15 09:00"]),
    ],
)
def test_each_reading_of_an_ambiguous_time_is_given(line, expected):
    assert sorted(dues(line)) == expected


@pytest.mark.parametrize(
    ("language", "when", "turns"),
    [
        ("en", "every Monday at 9am ", ["03-09 09:00", "03-16 09:00"]),
        ("en", "every weekday at 8:30am ", ["03-09 08:30", "03-10 08:30"]),
        ("en", "every 2 hours ", ["03-06 17:00", "03-06 19:00"]),
        ("en", "every hour on weekdays ", ["03-06 16:00", "03-06 17:00"]),
        ("en", "every Mon/Wed at 7am ", ["03-09 07:00", "03-11 07:00"]),
        ("fr", "tous les 15 du mois ", ["03-15 09:00", "04-15 09:00"]),
        ("de", "alle 2 Wochen montags ", ["03-09 09:00", "03-23 09:00"]),
        ("zh", "每周一三五早上7点", ["03-09 07:00", "03-11 07:00"]),
        ("de", "jeden Montag um 9 Uhr ", ["03-09 09:00", "03-16 09:00"]),
        ("es", "todos los días a las 21:00 ", ["03-06 21:00", "03-07 21:00"]),
        ("fr", "tous les lundis à 9h ", ["03-09 09:00", "03-16 09:00"]),
        ("pt", "toda segunda às 9h ", ["03-09 09:00", "03-16 09:00"]),
        ("ja", "毎週月曜9時に", ["03-09 09:00", "03-16 09:00"]),
        ("zh", "每周一上午9点", ["03-09 09:00", "03-16 09:00"]),
    ],
)
def test_a_repeat_is_read(language, when, turns):
    (reading,) = readings(f"{when}Yoga", language)
    following = reading.schedule.turns_after(FRIDAY)
    assert ([f"{next(following):%m-%d %H:%M}" for _ in turns], reading.text) == (turns, "Yoga")


PIECES = "明日 下周三 9時 点 半 後 后 小时 十 夜 morgen halb Uhr in dans à h et mai 0 9 30 9999 1,5 3/4 : ß"


LINES = st.lists(st.sampled_from([*PIECES.split(), " ", " "]), max_size=8).map("".join)
ZONES = ["UTC", "Europe/Berlin", "America/Argentina/Buenos_Aires", "Australia/Lord_Howe", "UTC+5:30"]


@settings(max_examples=300)
@given(st.sampled_from(LANGUAGES), LINES)
def test_any_line_is_read_without_error_and_its_text_is_kept_as_typed(language, line):
    calendar = Calendar(FRIDAY, language)
    assert all(reading.text in line for reading in calendar.upcoming(line))
    assert all(span.since <= span.until <= FRIDAY for span in calendar.past(line))


@settings(max_examples=500)
@given(
    language=st.sampled_from(LANGUAGES),
    locale=st.sampled_from([None, "en-US", "en-GB", "de", "ja"]),
    zone=st.sampled_from(ZONES).map(zones.by_name),
    minutes=st.integers(1, 10 * 365 * 24 * 60),
    text=(LINES | st.text() | st.sampled_from(["1:1 with Sam", "pm check", "every day", "at 5"])).map(
        str.strip
    ),
)
def test_any_time_that_is_written_reads_back_whatever_follows_it(language, locale, zone, minutes, text):
    calendar, moment = (
        Calendar(FRIDAY.astimezone(zone), language, locale),
        FRIDAY + timedelta(minutes=minutes),
    )
    assert calendar.upcoming(f"{calendar.written(moment)} {text}") == [Upcoming(moment, text, None, False)]


@pytest.mark.parametrize("hour", [0, 1])
def test_both_of_an_hour_that_comes_twice_read_back(hour):
    calendar = Calendar(FRIDAY.astimezone(ZoneInfo("Europe/Berlin")))
    moment = datetime(2026, 10, 25, hour, 30, tzinfo=UTC)
    assert [reading.moment for reading in calendar.upcoming(calendar.written(moment))] == [moment]
