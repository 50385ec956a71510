from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.text.dates import leading_time, start_of_period
from bot.text.translation import LANGUAGES, speaking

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
        ("ce matin", "03-06 00:00"),
        ("heute Morgen", "03-06 00:00"),
        ("esta mañana", "03-06 00:00"),
        ("depuis hier soir", "03-05 00:00"),
        ("月曜から", "03-02 00:00"),
        ("从周一以来", "03-02 00:00"),
    ],
)
def test_a_period_begins_where_people_mean_it_to(text, start):
    assert f"{start_of_period(text, FRIDAY):%m-%d %H:%M}" == start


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
        ("en", "9 november ", "3 eggs", "11-09 09:00"),
        ("en", "2h ", "tea", "03-06 17:00"),
        ("en", "3/4 ", "tea", "03-04 09:00"),
        ("en", "9 april at 5pm ", "tea", "04-09 17:00"),
        ("en", "in 1 minute and 60 seconds ", "tea", "03-06 15:02"),
        ("en", "Montag 15 Uhr ", "Müll", "03-09 15:00"),
        ("en", "明天上午9点", "开会", "03-07 09:00"),
    ],
)
def test_a_reminder_is_split_into_its_time_and_its_text(language, when, text, due):
    with speaking(language):
        moment, rest = leading_time(when + text, FRIDAY)
    assert (moment and f"{moment:%m-%d %H:%M}", rest) == (due, text)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("es", "mañana a las 3 pan"),
        ("es", "a las 9 pan"),
        ("es", "mañana a las 9 menos cuarto pan"),
        ("es", "mañana a las nueve y veinticinco pan"),
        ("es", "el 31 de febrero pan"),
        ("pt", "amanhã às 25h pão"),
        ("pt", "amanhã de madrugada pão"),
        ("fr", "demain à dix-huit heures pain"),
        ("fr", "demain à neuf heures vingt-cinq pain"),
        ("fr", "lundi en huit pain"),
        ("fr", "lundi 10 mars pain"),
        ("es", "mañana a las 9 UTC pan"),
        ("de", "morgen um zehn vor neun Müll"),
        ("de", "morgen viertel nach 9 Müll"),
        ("de", "morgen spätestens 9 Uhr Müll"),
        ("de", "nächste Woche um 9 Uhr Müll"),
        ("de", "in 2 Monaten um 9 Uhr Zahnarzt"),
        ("de", "Freitag 15 Müll"),
        ("de", "zwölf Eier kaufen"),
        ("de", "morgen zwischen 9 und 10 Tee"),
        ("fr", "demain à vingt et une heures pain"),
        ("fr", "demain en fin de matinée pain"),
        ("ja", "来月5日 家賃"),
        ("ja", "明日の深夜 電話"),
        ("ja", "明日朝食を作る"),
        ("ja", "明日9時5分前に電話"),
        ("zh", "明天3点开会"),
        ("zh", "明天9点差5分开会"),
    ],
)
def test_a_time_that_could_be_misread_is_unclear(language, line):
    with speaking(language):
        assert leading_time(line, FRIDAY)[0] is None


PIECES = "明日 下周三 9時 点 半 後 后 小时 十 夜 morgen halb Uhr in dans à h et mai 0 9 30 9999 1,5 3/4 : ß"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(LANGUAGES), st.lists(st.sampled_from([*PIECES.split(), " ", " "]), max_size=8))
def test_any_line_is_read_without_error_and_its_text_is_kept_as_typed(language, pieces):
    line = "".join(pieces)
    with speaking(language):
        assert line.endswith(leading_time(line, FRIDAY)[1])
