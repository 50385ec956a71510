"""Tells a mention that only calls the bot from one that is a word of the sentence."""

import re

from bot.core import is_exact_request

_SENTENCE_ENDS = ".!?…。！？؟۔।\n"


def without_address(text: str, mention: str) -> str:
    """Return text without the bot's mention at its start, or at its end after a whole sentence or a command.

    `mention` is a pattern. Anywhere else it stays, as in "Who is faster, @Confidant or @Ben?".
    """
    text = re.sub(rf"\A\s*(?:(?:{mention})(?!['’])[,:，：]?\s*)+", "", text).strip()
    if last := re.search(rf"(?:{mention})\Z", text):
        rest = text[: last.start()].rstrip(" ,")
        if rest.endswith(tuple(_SENTENCE_ENDS)) or is_exact_request(rest):
            return rest.rstrip()
    return text
