"""Turns the bytes of a file that someone brings into text."""

import chardet

# Plain ASCII can look like these, and no editor saves them.
_ESCAPED = ("hz", "utf-7")


def decoded(data: bytes) -> str | None:
    """Return a file's text, or None if it is not text."""
    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=_ESCAPED)
    return data.decode(encoding, "replace") if (encoding := found["encoding"]) else None
