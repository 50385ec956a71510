"""Reads facts from an export, or from a list as people paste or save it."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from bot.errors import RefusalError
from bot.text.redaction import clean
from bot.text.wording import one_line
from bot.transfer import FACTS_FORMAT, MESSAGES_FORMAT, VERSION
from memory import facts
from memory.records import FactKind
from memory.words import WORD

MAX_BYTES = 10 * 1024 * 1024
MAX_LINES = 5 * facts.MAX_PER_PERSON

_MARKER = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣●·・]\s*|\(?\d{1,5}[.)]\s+|\d{1,5}[、．]\s*)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s.*|\*\*[^*]+\*\*|```.*")
_PART_OF_EXPORT = re.compile(r'"format":\s*"confidant-|"text":\s*"')
# Colour codes, zero-width spaces and direction marks come along with copied text, and would hide a bullet.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\u2060\ufeff]")
_UNDERLINE = re.compile(r"[=-]{3,}")
_JSON = re.compile(r'\{|\[\s*(?:["{\[\]]|\Z)')
_Share = Annotated[float, Field(ge=0, le=1)]


class Imported(BaseModel):
    """All that a file may say of a fact. An owner, a place or an audience in it is ignored."""

    text: str
    at: AwareDatetime | None = None
    kind: FactKind | None = None
    topic: str = ""
    importance: _Share | None = None
    starts: date | None = None
    ends: date | None = None
    replaced_at: str | None = None


def read(data: bytes) -> list[Imported]:
    """Return a file's facts, or raise RefusalError with the cause unless all of it can be taken."""
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data" and error.object.startswith(b"{"):
            raise RefusalError("That JSON is cut off. Export it again.") from None
        text = "\0"
    if "\0" in text:
        raise RefusalError("That file is not UTF-8 text. Save it as plain text in UTF-8, and try again.")
    if text.startswith("```"):
        text = re.sub(r"\A```(?:\w+(?=[\r\n]))?", "", text).removesuffix("```").strip()
    found = _from_json(text) if _JSON.match(text) else [Imported(text=line) for line in _from_list(text)]
    for number, fact in enumerate(found, 1):
        if len(fact.text) > facts.MAX_CHARACTERS:
            raise RefusalError(
                f"Fact {number} has {len(fact.text):,} characters, and the limit is {facts.MAX_CHARACTERS:,}. "
                "Shorten it, or put each fact on a line of its own."
            )
        if fact.at and not 1970 < fact.at.year < 3000:
            raise RefusalError(f"Fact {number} has an impossible date. Correct it, or remove its date.")
        fact.text, fact.topic = clean(fact.text), one_line(clean(fact.topic[: facts.MAX_CHARACTERS]), 40)
    return [fact for fact in found if fact.text and not fact.replaced_at]


def _from_json(text: str) -> list[Imported]:
    try:
        document: Any = from_json(text)
    except ValueError as error:
        raise RefusalError(f"That JSON is cut off or damaged ({error}). Export it again.") from None
    if isinstance(document, dict):
        if document.get("format") == MESSAGES_FORMAT:
            raise RefusalError("That is the messages file. Import the facts file instead.")
        if document.get("format") != FACTS_FORMAT or type(document.get("version")) is not int:
            raise RefusalError("That JSON is not a Confidant facts file. Give one, or a plain list of facts.")
        if document["version"] > VERSION:
            raise RefusalError("That file is from a newer version of Confidant. Ask the admin to upgrade.")
        document = document.get("facts")
    if isinstance(document, list):
        _check_count(len(document))
        document = [{"text": entry} if isinstance(entry, str) else entry for entry in document]
    try:
        return TypeAdapter(list[Imported]).validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(f"fact {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        raise RefusalError(
            f"That file is damaged ({where or 'facts'}: {problem['msg']}). Export it again."
        ) from None


def _from_list(text: str) -> list[str]:
    if _PART_OF_EXPORT.search(text):
        raise RefusalError(
            "That JSON is cut off, or has other text before it. Give the file as it was exported."
        )
    lines = _UNSEEN.sub("", text).splitlines()
    _check_count(len(lines))
    bulleted = [bool(_MARKER.match(line.strip())) for line in lines]
    first_bullet = bulleted.index(True) if sum(bulleted) > 1 or bulleted[-1:] == [True] else 0
    found: list[list[str]] = []
    for number, raw in enumerate(lines):
        line, following = raw.strip(), "".join(lines[number + 1 : number + 2]).strip()
        if bulleted[number]:
            line = _MARKER.sub("", line, count=1)
        elif number < first_bullet <= 3 or (number == 0 and _UNDERLINE.fullmatch(following)):
            continue  # A title above the list.
        elif found and number and bulleted[number - 1] and raw[:1].isspace() and line:
            found[-1].append(line)  # A bullet that was wrapped.
            bulleted[number] = True
            continue
        elif _HEADING.fullmatch(line):
            continue
        found.append([line])
    joined = (" ".join(parts) for parts in found)
    return [line for line in joined if WORD.search(line) and not line.rstrip("*_").endswith((":", "："))]


def _check_count(count: int) -> None:
    if count > MAX_LINES:
        raise RefusalError(f"That has {count:,} lines or entries, and an import takes at most {MAX_LINES:,}.")
