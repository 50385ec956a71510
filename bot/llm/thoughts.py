"""Keeps a reasoning model's inline thoughts out of its answer."""

import re

# A tag in backticks is being talked about, not used.
_TAG = re.compile(r"(?<!`)<(/?)think(?:ing)?>", re.IGNORECASE)
_OPENING = "<thinking>"


def without_thoughts(text: str) -> str:
    """Return the answer so far. A thought may be unclosed, unopened, or cut off inside its tag."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            kept += [] if start is None else [text[start : tag.start()]]
            start = None
        else:
            if start is not None:  # Some servers put the opening tag in the prompt.
                kept.clear()
            start = tag.end()
    answer = "".join(kept) + ("" if start is None else text[start:])
    before, bracket, tail = answer.rpartition("<")
    return (before if bracket and _OPENING.startswith(f"<{tail.lower()}") else answer).strip()
