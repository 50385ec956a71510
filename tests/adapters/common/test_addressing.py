import pytest

from adapters.common.addressing import without_address


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("<B> hello", "hello"),
        (" <B>, <B>: hello", "hello"),
        ("<B>你好", "你好"),
        ("<B>", ""),
        ("What time is it? <B>", "What time is it?"),
        ("Look at this\n<B>", "Look at this"),
        ("كم الساعة؟ <B>", "كم الساعة؟"),
        ("समय बताओ। <B>", "समय बताओ।"),
        ("Forget that, <B>", "Forget that"),
        ("/remember Likes tea <B>", "/remember Likes tea"),
        ("Who is faster, <B> or Ben?", None),
        ("Who is faster, Ben or <B>", None),
        ("<B>'s answer was wrong", None),
        ("<B> is Ben faster than <B>?", "is Ben faster than <B>?"),
    ],
)
def test_only_a_mention_that_calls_the_bot_is_removed(written, read):
    assert without_address(written, "<B>") == (written if read is None else read)
