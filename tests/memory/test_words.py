import unicodedata
from itertools import groupby

import pytest

from memory.words import fold


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u05b1\u05b0", "\u0f73", "\uff9e\u05b0"])
def test_no_long_run_of_combining_marks_is_sorted(marks, monkeypatch):
    normalize, runs = unicodedata.normalize, []

    def watched(form, text):
        decomposed = "".join(normalize("NFKD", character) for character in text)
        runs.extend(
            len(list(run))
            for mark, run in groupby(decomposed, lambda c: unicodedata.combining(c) > 0)
            if mark
        )
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    folded = fold(f"Café{marks * 1000} MALMÖ")
    assert (folded[:4], folded[-6:]) == ("cafe", " malmo")
    assert max(runs) <= 64
