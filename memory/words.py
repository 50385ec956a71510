"""Comparing words without regard to letter case, accents or the way that Unicode spells them."""

import unicodedata

# Only the accents of Latin, Greek and Cyrillic: in other scripts a combining mark changes the word.
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("’"): "'", ord("ı"): "i"}


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold().translate(_ACCENTS))
