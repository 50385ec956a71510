"""Turns the bytes of a file that someone brings into text."""

import chardet


def decoded(data: bytes) -> str | None:
    """Return a file's text, or None if it is not text."""
    # Among all encodings, a short Windows-1252 file is often taken for an old Mac's.
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)[
        "encoding"
    ]
    return data.decode(encoding, "replace") if encoding else None
