"""Forgetting that is asked for in chat. It only ever opens the confirmation that /forget does."""

import re

from bot.events import Reply
from bot.replies import actions, buttons, previews
from bot.request import Request
from bot.text.wording import one_line
from memory.index.documents import stems
from memory.recall.reader import Reader
from memory.records import Memory, Turn
from memory.store.database import Database
from memory.words import WORD

_ASKS = re.compile(
    r"(?:(?:oh|oops|ok|okay|actually|wait|no|sorry|hey|please|pls|just|now|(?:can|could|would) you"
    r"|i(?: want|'d like| need) you to)\W+)*"
    r"(?:forget|(?:erase|delete)(?= (?:that|this)\W*$| what i | everything (?:i |you know|about me)))\s+"
    r"(?P<what>(?:that|this|what i|about|everything|all|my|i)\b.*?)(?:,? (?:please|thanks))?\W*",
    re.IGNORECASE,
)
_THE_LAST_THING = re.compile(
    r"(?:about )?(?:that|this|all (?:of )?that|(?:what|that) i (?:just )?(?:said|wrote|told you)(?: that| this)?"
    r"|i (?:ever )?(?:said|told you|mentioned) (?:that|this|it)|(?:my|that) last \w+)(?:[,.;].*)?",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(
    r"(?:everything|all)(?: (?:that )?(?:you know|i(?:'ve| have)? (?:ever )?(?:said|told you)))?"
    r"(?: about me)?|about me",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"^.*?\babout\b", re.IGNORECASE)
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


def is_asked(text: str) -> bool:
    asked = len(text) < 300 and _ASKS.fullmatch(text.replace("’", "'"))
    return bool(asked and asked["what"].lower() != "about it")  # That means "never mind".


async def confirmation(
    database: Database, request: Request, reader: Reader, turn: Turn, *, can_whisper: bool
) -> Reply:
    """Return the preview of what would be forgotten or, in public, a button that opens it."""
    asked = _ASKS.fullmatch(turn.text.replace("’", "'"))
    what = asked["what"] if asked else "that"
    if _EVERYTHING.fullmatch(what):
        if can_whisper:
            return await previews.of_everything(database, request, await reader.own_memories())
        review = actions.PREVIEW_ALL.button("Review", None)
    else:
        meant = await _meant(reader, turn, what)
        if can_whisper:
            return await previews.of_matches(database, request, meant)
        review = actions.PREVIEW.button("Review", [memory.id for memory in meant])
    text = f"{one_line(request.speaker, 40)}, nothing is forgotten until you confirm it, in private."
    return Reply(text, private=False, buttons=await buttons.offer(database, request, [review]))


async def _meant(reader: Reader, turn: Turn, what: str) -> list[Memory]:
    if not _THE_LAST_THING.fullmatch(what):
        return await reader.own_containing(
            " ".join(w for w in WORD.findall(_LEAD_IN.sub("", what)) if stems(w))
        )
    replied_to = await reader.by_id(Memory, turn.parent_id)
    last = [replied_to] if replied_to and replied_to.owner == turn.owner else await reader.last_said()
    return [*last, *await reader.facts_learned_from(last[0].id)] if last else []


def without_false_claims(answer: str) -> str:
    """Add a correction if the model says that it forgot something, which it cannot do."""
    return (
        f"{answer}\n\n*(Nothing was erased. Only /forget does that.)*" if _CLAIMS.search(answer) else answer
    )
