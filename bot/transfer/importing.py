"""Reads facts from a file or a paste: an export of Confidant or of another product, or a list."""

import re
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from bot.errors import RefusalError
from bot.text.redaction import clean
from bot.text.wording import one_line
from bot.transfer import FACTS_FORMAT, MESSAGES_FORMAT, VERSION, markdown
from bot.transfer.entries import Imported, Reading, Skipped
from memory import facts

MAX_BYTES = 10 * 1024 * 1024
MAX_LINES = 5 * facts.MAX_PER_PERSON

_PART_OF_EXPORT = re.compile(r'"format":\s*"confidant-|"(?:text|memory|content)":\s*"')
_JSON = re.compile(r'\{|\[\s*(?:["{\[\]]|\Z)')
_CHAT_FIELDS = {"mapping", "chat_messages", "messages", "chat", "conversations", "role"}
WHOLE_CHATS = (
    "That is an export of whole chats, and I import only memories. "
    "Bring the list of memories from that product's settings, or Claude's memories.json."
)


def read(data: bytes, most: int = MAX_LINES) -> Reading:
    """Return a file's facts and what was skipped, or raise RefusalError with the cause."""
    text = _decoded(data)
    if text.startswith("```"):
        text = re.sub(r"\A```(?:\w+(?=[\r\n]))?", "", text).removesuffix("```").strip()
    if _JSON.match(text):
        reading = _from_json(text, most)
    elif _PART_OF_EXPORT.search(text):
        raise RefusalError(
            "That JSON is cut off, or has other text before it. Give the file as it was exported."
        )
    else:
        reading = _from_text(text, most)
    for number, fact in enumerate([*reading.facts, *reading.doubtful], 1):
        if len(fact.text) > facts.MAX_CHARACTERS:
            raise RefusalError(
                f"Fact {number} has {len(fact.text):,} characters, and the limit is {facts.MAX_CHARACTERS:,}. "
                "Shorten it, or put each fact on a line of its own."
            )
        if fact.at and not 1970 < fact.at.year < 3000:
            raise RefusalError(f"Fact {number} has an impossible date. Correct it, or remove its date.")
        fact.text, fact.topic = clean(fact.text), one_line(clean(fact.topic[: facts.MAX_CHARACTERS]), 40)
    reading.skipped += [
        Skipped(fact.text, "replaced by a newer fact") for fact in reading.facts if fact.replaced_at
    ]
    reading.facts = [fact for fact in reading.facts if fact.text and not fact.replaced_at]
    return reading


def _decoded(data: bytes) -> str:
    if data.startswith(b"PK\x03\x04"):
        raise RefusalError(
            "That is a zip archive. Unpack it, and bring the file of memories, such as memories.json."
        )
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data" and error.object.startswith(b"{"):
            raise RefusalError("That JSON is cut off. Export it again.") from None
        text = "\0"
    if "\0" in text:
        raise RefusalError("That file is not UTF-8 text. Save it as plain text in UTF-8, and try again.")
    return text


def _from_text(text: str, most: int) -> Reading:
    _check_count(len(text.splitlines()), most)
    return markdown.read(text)


def _from_json(text: str, most: int) -> Reading:
    try:
        document: Any = from_json(text)
    except ValueError as error:
        raise RefusalError(f"That JSON is cut off or damaged ({error}). Export it again.") from None
    entries = _entries_of(document)
    _check_count(len(entries), most)
    fields = {name for entry in entries if isinstance(entry, dict) for name in entry}
    if "conversations_memory" in fields or "project_memories" in fields:
        return _from_text("\n\n".join(page for entry in entries for page in _claude_pages(entry)), most)
    if fields & _CHAT_FIELDS and "memory" not in fields:  # mem0 may give a memory its speaker's role.
        raise RefusalError(WHOLE_CHATS)
    try:
        return Reading(TypeAdapter(list[Imported]).validate_python(list(map(_renamed, entries))))
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(f"fact {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
        raise RefusalError(
            f"That file is damaged ({where or 'facts'}: {problem['msg']}). Export it again."
        ) from None


def _entries_of(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if document.get("format") == MESSAGES_FORMAT:
        raise RefusalError("That is the messages file. Import the facts file instead.")
    if (
        document.get("format") == FACTS_FORMAT
        and type(document.get("version")) is int
        and document["version"] > VERSION
    ):
        raise RefusalError("That file is from a newer version of Confidant. Ask the admin to upgrade.")
    for name in ("facts", "results", "memories"):  # Confidant's, mem0's get_all, and its export.
        if isinstance(entries := document.get(name), list):
            return entries
    if document.keys() & {"conversations_memory", "memory", *_CHAT_FIELDS}:
        return [document]
    raise RefusalError(
        "That JSON has no list of memories that I know. Give a facts file, or a plain list of facts."
    )


def _claude_pages(entry: Any) -> list[str]:
    if not isinstance(entry, dict):
        return []
    projects = entry.get("project_memories")
    pages = [entry.get("conversations_memory"), *(projects.values() if isinstance(projects, dict) else ())]
    return [page for page in pages if isinstance(page, str)]


def _renamed(entry: Any) -> Any:
    """Return an entry under Confidant's own field names. mem0 has `memory`, and Open WebUI has `content`."""
    if not isinstance(entry, dict):
        return {"text": entry}
    if "text" in entry and "created_at" not in entry:
        return entry
    text = next((entry[name] for name in ("text", "memory", "content") if name in entry), None)
    return {"text": text, "at": entry.get("created_at") or None, "user_id": str(entry.get("user_id") or "")}


def _check_count(count: int, most: int) -> None:
    if count > most:
        raise RefusalError(f"That has {count:,} lines or entries, and an import takes at most {most:,}.")
