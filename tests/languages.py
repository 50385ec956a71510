"""What the tests of each language share."""

import re
from functools import cache

from babel.messages.pofile import read_po

from bot.text.translation import speaking, tr
from tests.conftest import ROOT

NOTICE = "/memory pause stops me, and /forget erases."
# A locale as both platforms spell it, and a fact in its language.
MEMBERS = {
    "es-ES": "Vivo en Sevilla",
    "pt-BR": "Moro em Recife",
    "fr": "J'habite à Nantes",
    "de": "Ich wohne in Bremen",
    "ja": "私は京都に住んでいます",
    "zh-CN": "我住在成都",
}
_COMMAND = re.compile(r"/(?:memory|confidant) [a-z]+|/[a-z]+|https?://\S+")
_COMMON_ENGLISH = re.compile(r"\b(?:the|and|you|your|that|with|only|is|it|of|fact|facts)\b", re.IGNORECASE)


def catalog(language):
    with (ROOT / f"bot/text/locales/{language}.po").open("rb") as file:
        return read_po(file, abort_invalid=True)


def said_in(locale, message, **values):
    with speaking(locale[:2]):
        return tr(message, **values)


@cache
def _english_phrases(language):
    """The stretches between the placeholders of each English message, unless the translations have them too."""

    def texts(side):
        return [side] if isinstance(side, str) else side

    messages = [message for message in catalog(language) if message.id]
    translations = "\n".join(text for message in messages for text in texts(message.string)).lower()
    parts = (part for m in messages for text in texts(m.id) for part in re.split(r"{\w+}", text))
    return {part for part in map(str.strip, parts) if len(part) > 5 and part.lower() not in translations}


def english_in(locale, *texts):
    """The bot's English phrases, and the commonest English words, that these texts hold outside commands."""
    text = "\n".join(texts)
    phrases = [
        phrase
        for phrase in _english_phrases(locale[:2])
        if re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)
    ]
    return phrases + _COMMON_ENGLISH.findall(_COMMAND.sub("", text))
