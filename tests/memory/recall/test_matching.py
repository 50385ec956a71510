import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.recall.matching import lost_sentences, matcher, without
from memory.words import bare, sentences

LETTERS = "abcdeilnorstéüßкот"
words = st.text(LETTERS, min_size=1, max_size=8)
texts = st.lists(st.lists(words, min_size=1, max_size=5).map(" ".join), min_size=1, max_size=4).map(". ".join)


@pytest.mark.parametrize(
    ("typed", "holding", "not_holding"),
    [
        (
            "car",
            ["Sold two CARS", "My car's red", "(car)"],
            ["Takes care of plants", "Has a scar", "A carpet"],
        ),
        ("bank", ["Banks online", "Works in banking"], ["She is a banker", "Went bankrupt"]),
        ('"Malmö".', ["Lives in Malmo", "malmö_office"], ["Malmöhus"]),
        ("4821", ["PIN 4821.", "OPS-4821"], ["48210", "A4821"]),
        ("Hund", ["Züchtet Hunde", "Spielt mit den Hunden"], ["Hat hundert Bücher"]),
        ("perro", ["Tiene dos perros"], ["Trabaja en una perrera"]),
        ("cheval", ["Aime les chevaux"], ["Il est chevalier"]),
        ("дом", ["Живу в большом доме", "Нет дома"], ["Стою рядом", "Домашняя работа"]),
        ("rower", ["Nie mam roweru", "Jeżdżę rowerem"], ["Jestem rowerzystą"]),
        ("राम", ["राम आया"], ["आराम करो"]),
        ("iPhone", ["我买了iPhone手机"], ["myiphone"]),
        ("绿茶", ["我喜欢喝绿茶"], ["绿色的茶"]),
        ("부산", ["부산에서 일해요"], ["부자 산"]),
        ("กาแฟ", ["ฉันชอบกาแฟร้อน"], ["ฉันชอบชา"]),
        ("green tea", ["Tea, if green"], ["Green apples", "A green team"]),
        ("", [], ["Anything"]),
    ],
)
def test_words_match_whole_whatever_their_case_accents_and_endings(typed, holding, not_holding):
    assert list(filter(matcher(typed), [*holding, *not_holding])) == holding


@given(st.text(min_size=1).filter(str.split), st.text(), st.text())
def test_any_words_match_a_text_that_has_them_between_spaces(typed, before, after):
    assert matcher(typed)(f"{before} {typed} {after}") or not bare(typed).strip()


@given(texts, texts)
def test_what_remains_of_a_text_after_an_edit_is_its_own_sentences(old, new):
    remains = without(old, lost_sentences(old, new))
    assert set(sentences(remains)) <= set(sentences(old))
    assert without(old, lost_sentences(old, f"{old}. {new}")) == old
