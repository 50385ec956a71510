"""Corrects a model that says, in English, that it forgot something."""

import re

from bot.text.translation import tr

_CLAIMS = re.compile(
    r"\bI(?:['’]ve| have|['’]ll| will)?(?: now| just| already| completely)? "
    r"(?:forg[eo]t(?:ten)?(?! to\b)|erased?|wiped?)\b"
    r"|\b(?:removed|deleted|erased|cleared)\b[^.!?\n]{0,80}\bfrom my (?:memory|records)\b"
    r"|\bI(?:['’]ve| have)?(?: now| just)? (?:deleted|removed|cleared) (?:(?:that|it|this|everything)(?:[.!]|$)"
    r"|(?:that|this|the|your|all) (?:memor(?:y|ies)|facts?|information)\b)"
    r"|\bI(?: won['’]t| will not|(?: will|['’]ll)? no longer) remember\b"
    r"|\b(?:that|it)(?:['’]s| is| has)(?: been| now| all)* forgotten\b"
    r"|\bconsider it forgotten\b|^forgotten\b",
    re.IGNORECASE,
)


def corrected(answer: str) -> str:
    """Add a correction if the model says that it forgot something, which it cannot do."""
    correction = tr("Nothing was erased. Only /forget does that.")
    return f"{answer}\n\n*({correction})*" if _CLAIMS.search(answer) else answer
