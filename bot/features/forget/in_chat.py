"""Forgetting that is asked for in chat. It only ever opens the confirmation that /forget does."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field
from rapidfuzz.distance import OSA

from bot.conversation.exchange import Exchange
from bot.conversation.tools import Toolbox
from bot.events import Reply
from bot.features.forget import previews
from bot.features.forget.parts import Parts
from bot.replies import actions, buttons
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.index.documents import stems
from memory.recall.question import is_pleasantry
from memory.recall.reader import Reader
from memory.records import Memory, Turn
from memory.words import WORD, bare, fold

LONGEST = 300
MOST_FILLERS = 3

# The spoken form of a command, in English. A request in any other words is the model's to recognise.
_KEYWORDS = (
    "forget",
    "that",
    "this",
    "what",
    "said",
    "told",
    "about",
    "everything",
    "last",
    "message",
    "please",
)
_ASKS = re.compile(
    r"(?P<before>(?:\w+\W+){0,3}?)(?:(?:(?:can|could|would) (?:you|u)|i(?: want|'d like| need) you to"
    r"|oops|actually|wait|no|sorry|please|pls|plz|just|now)\W+)*"
    r"(?:forget|(?:erase|delete)(?= (?:that|this)\W*$| what i | everything (?:i |you know|about me)))\s+"
    r"(?P<what>(?:that|this|what|about|everything|all|my|i)\b.*)"
)
_GOES_ON = re.compile(r"(?:[,;:.!?–—]| - |\b(?:and|but|then)\b)\W*(?P<rest>\w.*)")
_SAID = r"i (?:just |ever )?(?:said|wrote|mentioned|told (?:you|u))"
_THE_LAST_THING = re.compile(
    rf"(?:about )?(?:(?:(?:what|that) )?{_SAID}(?: that| this| it)?|(?:my|that) last \w+|all (?:of )?that|that|this)\b"
)
_EVERYTHING = re.compile(
    r"(?:everything|all)(?: (?:that )?(?:(?:you|u) know|i(?:'ve| have)? (?:ever )?(?:said|told you)))?"
    r"(?: about me)?|about me"
)
_LEAD_IN = re.compile(r"^.*?\babout\b")


async def spoken_command(parts: Parts, exchange: Exchange) -> Reply | None:
    """Return the preview that a message asks for or, in public, a button that opens it. None if it asks for none."""
    if (what := _object_of(exchange.turn.text)) is None:
        return None
    if _EVERYTHING.fullmatch(what):
        return await _offer(parts, exchange, None)
    meant = await _meant(exchange.home.reader, exchange.turn, what)
    return None if meant is None else await _offer(parts, exchange, meant)


class OfferToForget(BaseModel):
    """Call this when the person asks you to forget or erase something about them. It shows them a confirmation."""

    words: str = Field(
        "", description="Key words of what to forget, as they said it. Empty for their last message."
    )
    everything: bool = False


async def offer_to_forget(parts: Parts, toolbox: Toolbox, wanted: OfferToForget) -> Reply:
    """Return the confirmation for a request that the model recognised, in whatever words."""
    exchange, words = toolbox.exchange, clean(wanted.words)
    if wanted.everything:
        return await _offer(parts, exchange, None)
    reader, turn = exchange.home.reader, exchange.turn
    owned = [m for m in await reader.own_memories() if m.id != turn.id and m.source != turn.source]
    if not words:
        here = [memory for memory in owned if isinstance(memory, Turn) and memory.channel == turn.channel]
        meant: Sequence[Memory] = [memory for memory in here if memory.id == turn.parent_id] or here[-1:]
    elif not (meant := _best_matches(owned, [word for word in bare(words).split() if stems(word)])):
        ids = {memory.id for memory in owned}
        meant = [m for m in await parts.recall.search(reader, words, exchange.request.now) if m.id in ids][:1]
    # The request was stored, and may repeat the very words that are to go.
    return await _offer(parts, exchange, [*meant, turn] if meant and turn.id else meant)


async def _offer(parts: Parts, exchange: Exchange, meant: Sequence[Memory] | None) -> Reply:
    """Return the preview of these memories, or of everything, or in public a button that opens it."""
    request = exchange.home
    parts.paused_turns.forget_conversation(request)
    if exchange.can_whisper:
        return await (
            previews.of_everything(request) if meant is None else previews.of_memories(request, meant)
        )
    review = actions.PREVIEW_ALL.button(N_("Review"), None)
    if meant is not None:
        review = actions.PREVIEW.button(N_("Review"), [memory.id for memory in meant])
    text = tr(
        "{name}, nothing is forgotten until you confirm it, in private.", name=one_line(request.speaker, 40)
    )
    return Reply(text, private=False, buttons=await buttons.offer(request, [review]))


def _object_of(text: str) -> str | None:
    """Return the words after "forget", unless the message is about something else or goes on to ask for more."""
    if len(text) > LONGEST or not (
        asked := _ASKS.fullmatch(WORD.sub(_respelled, " ".join(fold(text).split())))
    ):
        return None
    if asked["before"] and not (stems(asked["before"]) and is_pleasantry(asked["before"])):
        return None
    what = asked["what"]
    if more := _GOES_ON.search(what):
        rest, what = more["rest"], what[: more.start()]
        takes_back = _THE_LAST_THING.fullmatch(what.strip()) and "?" not in rest and not more[0][0].isalpha()
        if len(rest.split()) >= MOST_FILLERS and not takes_back:
            return None
        what = what if takes_back else f"{what} {rest}"
    words = re.findall(r"[\w']+", what)
    while len(words) > 1 and stems(words[-1]) and is_pleasantry(words[-1]):
        words.pop()
    return None if words == ["about", "it"] else " ".join(words)  # That one means "never mind".


def _respelled(word: re.Match[str]) -> str:
    """Return the keyword that a word is, with a letter left out or two letters swapped."""
    typed = word[0]
    slips = (
        keyword
        for keyword in _KEYWORDS
        if len(typed) > 2
        and typed[0] == keyword[0]
        and OSA.distance(typed, keyword) == 1
        and (
            sorted(typed) == sorted(keyword) or (len(typed) < len(keyword) and typed not in ("sad", "forge"))
        )
    )
    return next(slips, typed)


async def _meant(reader: Reader, turn: Turn, what: str) -> list[Memory] | None:
    """Return the memories that these words point to, or None if they may not be about any."""
    pointer = _THE_LAST_THING.match(what)
    rest = what[pointer.end() :] if pointer else what
    words = [word for word in WORD.findall(_LEAD_IN.sub("", rest)) if len(word) > 2 and stems(word)]
    if words and (found := _best_matches(await reader.own_memories(), words)):
        return found
    if not pointer:
        return None
    if "about" in rest or len(words) >= MOST_FILLERS:
        return [] if re.search(_SAID, what) else None
    replied_to = await reader.by_id(Memory, turn.parent_id)
    return [replied_to] if replied_to and replied_to.owner == turn.owner else await reader.last_said()


def _best_matches(owned: Sequence[Memory], words: Sequence[str]) -> list[Memory]:
    """Return the memories that hold the most of these words, the earlier words counting first. Typos are allowed."""

    def matched(memory: Memory) -> tuple[int, list[bool]]:
        said, roots = set(WORD.findall(fold(memory.text))), stems(memory.text)
        hits = [
            stems(word) <= roots or (len(word) > 4 and any(OSA.distance(word, one) <= 1 for one in said))
            for word in words
        ]
        return sum(hits), hits

    scores = [matched(memory) for memory in owned]
    best = max(scores, default=(0, []))
    return [memory for memory, score in zip(owned, scores, strict=True) if score == best] if best[0] else []
