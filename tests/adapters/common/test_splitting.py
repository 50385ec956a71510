import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.common.splitting import split

FENCE = re.compile(r"^ *(`{3,}|~{3,})(py)?$", re.MULTILINE)


def utf16_units(text):
    return len(text.encode("utf-16-le")) // 2


def ends_inside_a_block(text):
    opened = None
    for marker, language in FENCE.findall(text):
        if opened is None:
            opened = marker
        elif marker.startswith(opened) and not language:
            opened = None
    return opened is not None


def substance(text):
    return "".join(FENCE.sub("", text).split())


lines = st.builds(lambda text, times: text * times, st.text("ab 茶🎉", max_size=12), st.integers(1, 30))
prose = st.lists(lines, max_size=5).map("\n".join)
blocks = st.builds(
    lambda marker, language, body: f"{marker}{language}\n{body}\n{marker}",
    st.sampled_from(["```", "````", "~~~"]),
    st.sampled_from(["", "py"]),
    prose,
)
endings = st.just("") | st.just("\n```py") | prose.map("\n```py\n{}".format)
documents = st.builds(lambda body, end: "\n".join(body) + end, st.lists(prose | blocks, max_size=6), endings)


@settings(max_examples=400)
@given(documents, st.integers(30, 300), st.sampled_from([len, utf16_units]))
def test_parts_fit_have_balanced_fences_and_lose_no_text(text, limit, measure):
    parts = split(text, limit, measure)
    assert all(part.strip() and measure(part) <= limit for part in parts)
    assert not any(map(ends_inside_a_block, parts))
    assert "".join(map(substance, parts)) == substance(text)


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(["```", "~~~", "`" * 45, "\n", "\r\n", "> ", "- ", "  ", "x" * 70, "🎉"]), max_size=40
    ),
    st.integers(200, 300),
)
def test_parts_fit_however_tangled_the_markdown(pieces, limit):
    text = "".join(pieces * 3)
    parts = split(text, limit, utf16_units)
    assert all(part.strip() and utf16_units(part) <= limit for part in parts)
    assert "".join(parts).count("🎉") >= text.count("🎉")


def test_a_long_code_block_keeps_its_language_and_its_lines():
    code = [f"    print({number})" for number in range(300)]
    parts = split("\n".join(["```python", *code, "```"]), 2000)
    assert len(parts) > 1
    assert all(part.startswith("```python\n") and part.endswith("\n```") for part in parts)
    assert [line for part in parts for line in part.splitlines()[1:-1]] == code


def test_prose_is_split_between_words():
    text = "teapots " * 600
    assert [word for part in split(text, 1999) for word in part.split()] == text.split()


@pytest.mark.parametrize(
    "text", ["Hello.", "x" * 2000, "Try:\n```py\nx = 1\n```\nDone."], ids=["short", "full", "code"]
)
def test_what_fits_is_left_alone(text):
    assert split(text, 2000) == [text]
