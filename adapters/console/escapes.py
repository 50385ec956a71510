"""Removes control characters, so that text cannot steer the terminal."""

import re

# Control characters but tab and newline, and the overrides that make text read backwards.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)
