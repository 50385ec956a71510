"""Reads the JSON that Confidant, mem0, Open WebUI and Claude export."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from bot.errors import RefusalError
from bot.features.transfer import markdown, refusals
from bot.features.transfer.entries import Imported, Reading, Reason, Skipped
from bot.features.transfer.exporting import FACTS_FORMAT, MESSAGES_FORMAT, VERSION
from bot.features.transfer.lines import Dates, check_count, split_sentences
from bot.text.passwords import MASK, names_a_password
from bot.text.redaction import clean, clean_each, storable
from bot.text.translation import tr
from memory.kinds.facts import MAX_CHARACTERS

Row = dict[str, Any]

TEXT_FIELDS = ("memory", "content", "text")
_LIST_FIELDS = ("results", "memories", "facts", "items", "data")
_CLAUDE_FIELDS = {"conversations_memory", "project_memories", "memory_files"}
# Of a conversation in ChatGPT, Claude, Open WebUI and Telegram, and of a message in Slack, Discord and model APIs.
_CHAT_FIELDS = {"mapping", "chat_messages", "chat", "chats", "conversations", "messages"}
_MESSAGE_FIELDS = {"ts", "author", "sender", "contents", "Contents", "role"}
# Of an account's record or a program's settings, which are objects just as a profile is.
_PROGRAM_FIELDS = {"id", "uuid", "version", "format", "$schema", "error", "detail"}
LEAST_PROFILE_FIELDS = 3


def read(document: Any, most: int) -> Reading:
    if isinstance(document, dict) and document.get("format") in (FACTS_FORMAT, MESSAGES_FORMAT):
        return _read_own(document, most)
    reading = Reading()
    rows = list(_rows(document, reading))
    check_count(len(rows), most)
    fields = {name for row in rows for name in row}
    if fields & _CLAUDE_FIELDS:
        return _read_claude(rows, most)
    if fields & (_CHAT_FIELDS | _MESSAGE_FIELDS) and "memory" not in fields:  # mem0's rows may have a role.
        raise RefusalError(tr(refusals.WHOLE_CHATS))
    if rows and not fields.intersection(TEXT_FIELDS):
        return _read_profile(rows, most)
    dates = Dates()
    # Only the texts are masked, since an id can pass for a card number.
    texts = clean_each(map(_text_of, rows))
    for number, (row, text, user_id) in enumerate(zip(rows, texts, _owners(rows), strict=True), 1):
        reading.people |= {user_id} - {""}
        _add_row(reading, row, text, user_id, number, dates)
    reading.missing = max(reading.missing - len(rows), 0)
    return reading


def _read_own(document: Row, most: int) -> Reading:
    if document["format"] == MESSAGES_FORMAT:
        raise RefusalError(tr(refusals.MESSAGES_FILE))
    if type(document.get("version")) is not int or not isinstance(document.get("facts"), list):
        raise RefusalError(tr(refusals.BROKEN_JSON))
    if document["version"] > VERSION:
        raise RefusalError(tr(refusals.NEWER_VERSION))
    check_count(len(document["facts"]), most)
    reading, facts = Reading(), []
    for number, row in enumerate(document["facts"], 1):
        try:
            facts.append(Imported.model_validate({"text": row} if isinstance(row, str) else row))
        except ValidationError:
            raise RefusalError(tr(refusals.DAMAGED_FACT, number=number)) from None
    for number, (fact, text) in enumerate(
        zip(facts, clean_each(fact.text for fact in facts), strict=True), 1
    ):
        fact.text = text
        if fact.replaced_at or not text:
            reason = Reason.OUTDATED if fact.replaced_at else Reason.NO_TEXT
            reading.skipped.append(Skipped(text, reason, number))
        else:
            reading.facts.append(fact)
    return reading


def _rows(node: Any, reading: Reading, user_id: object = None) -> Iterator[Row]:
    """Yield the rows of a list, of a page, of a list of pages, or of an object with one of those for each user."""
    if isinstance(node, list):
        for child in node:
            yield from _rows(child, reading, user_id)
    elif not isinstance(node, dict):
        yield {"text": node, "user_id": user_id}
    elif name := next((name for name in _LIST_FIELDS if isinstance(node.get(name), list)), None):
        if type(node.get("count")) is int:  # On each page, mem0 counts the rows of all.
            reading.missing = max(reading.missing, node["count"])
        yield from _rows(node[name], reading, node.get("user_id") or user_id)
    elif any(node.values()) and all(map(_holds_memories, node.values())):
        for name, child in node.items():
            yield from _rows(child, reading, None if name in _LIST_FIELDS else name)
    else:
        yield {**node, "user_id": node.get("user_id") or user_id} if user_id else node


def _holds_memories(node: Any) -> bool:
    if isinstance(node, dict):
        return isinstance(node.get("results"), list)
    return isinstance(node, list) and all(isinstance(row, dict) and "memory" in row for row in node)


def _first(row: Any, *names: str) -> Any:
    return next(filter(None, map(row.get, names)), None) if isinstance(row, dict) else None


def _owners(rows: list[Row]) -> list[str]:
    """Return each row's user id. mem0 files a group's chat under one id, and names each speaker as its actor."""
    users = [
        str(_first(row, "user_id", "userId") or _first(row.get("metadata"), "user_id") or "") for row in rows
    ]
    users = [unicodedata.normalize("NFC", user.strip()) for user in users]
    actors = [str(row.get("actor_id") or "") if row.get("role") != "assistant" else "" for row in rows]
    speakers: defaultdict[str, set[str]] = defaultdict(set)
    for user, actor in zip(users, actors, strict=True):
        speakers[user] |= {actor} - {""}
    return [
        actor if actor and (len(speakers[user]) > 1 or not user) else user
        for user, actor in zip(users, actors, strict=True)
    ]


def _text_of(row: Row) -> str:
    text = _first(row, *TEXT_FIELDS)
    return text if isinstance(text, str) else ""


def _add_row(reading: Reading, row: Row, text: str, user_id: str, number: int, dates: Dates) -> None:
    if reason := _reason_to_skip(row, text):
        reading.skipped.append(Skipped(text, reason, number))
        return
    ends = _moment(_first(row, "ends", "expiration_date"), dates)
    fields = {
        "text": text,
        "at": _moment(_first(row, "at", "created_at", "createdAt", "date", "updated_at", "updatedAt"), dates),
        "ends": ends.date() if isinstance(ends, datetime) else ends,
        "user_id": user_id,
        "memory_id": storable(str(row.get("id") or ""))[:100],
    }
    try:
        fact = Imported.model_validate(fields)
    except ValidationError:
        reading.skipped.append(Skipped(text, Reason.BAD_DATE, number))
        return
    # Another product's kinds and scores are not ours, so the classifier gives those.
    with suppress(ValidationError):
        fact = Imported.model_validate(row | fields)
    parts = split_sentences(text) if len(text) > MAX_CHARACTERS else [text]
    if max(map(len, parts)) > MAX_CHARACTERS:
        reading.skipped.append(Skipped(text, Reason.TOO_LONG, number))
    else:
        reading.facts += [fact.model_copy(update={"text": part}) for part in parts]


def _moment(value: Any, dates: Dates) -> Any:
    """Return the day that a spreadsheet or a person wrote. ISO times, and epoch seconds or milliseconds, pass."""
    return dates.day(value.strip()) or value if isinstance(value, str) and ":" not in value else value


def _reason_to_skip(row: Row, text: str) -> Reason | None:
    if not text:
        return Reason.NO_TEXT
    if row.get("role") in ("assistant", "system"):
        return Reason.ASSISTANT
    is_off = (
        _first(row, "state", "status") in ("paused", "archived", "deleted") or row.get("enabled") is False
    )
    return Reason.OUTDATED if is_off or row.get("replaced_at") else None


def _read_claude(accounts: list[Row], most: int) -> Reading:
    reading = Reading(people={str(row["account_uuid"]) for row in accounts if row.get("account_uuid")})
    pages = [page for account in accounts for page in _claude_pages(account) if isinstance(page[0], str)]
    check_count(sum(len(text.splitlines()) + 1 for text, _, _ in pages), most)
    for text, subject, updated_at in pages:
        page = markdown.read(clean(text), subject=subject, only_memories=True)
        with suppress(ValidationError):  # The day of a page's last change is only a guess at a fact's own.
            at = Imported(text="", at=updated_at).at
            for fact in page.facts:
                fact.at = fact.at or at
        reading.facts += page.facts
        reading.skipped += page.skipped
    return reading


def _claude_pages(account: Row) -> Iterator[tuple[Any, str, Any]]:
    """Yield each Markdown page, what it is about if that is not the person, and when it last changed."""
    yield account.get("conversations_memory"), "", None
    projects, files = account.get("project_memories"), account.get("memory_files")
    for text in (
        projects.values() if isinstance(projects, dict) else projects if isinstance(projects, list) else ()
    ):
        yield text, "", None
    for file in files if isinstance(files, list) else ():
        path = PurePosixPath(str(_first(file, "path") or "").lstrip("/"))  # Such as people/daughter.md.
        yield _first(file, "content"), path.stem if path.parent.name else "", _first(file, "updated_at")


def _read_profile(rows: list[Row], most: int) -> Reading:
    """Read mem0's export by a schema of one's own: an object with a field for each thing that it knows."""
    if len(rows) > 1 or len(rows[0]) < LEAST_PROFILE_FIELDS or rows[0].keys() & _PROGRAM_FIELDS:
        raise RefusalError(tr(refusals.UNKNOWN_FIELDS))
    user_id = str(rows[0].get("user_id") or "")
    reading = Reading(people={user_id} - {""})
    for name, value in _fields(rows[0]):
        if value:
            value = MASK if names_a_password(name) else clean(value)
            reading.facts.append(Imported(text=f"{name}: {value}", user_id=user_id))
        else:
            reading.skipped.append(Skipped(name, Reason.UNFILLED))
        check_count(len(reading.facts) + len(reading.skipped), most)
    return reading


def _fields(profile: Row, prefix: str = "") -> Iterator[tuple[str, str]]:
    inner = [name for value in profile.values() if isinstance(value, dict) for name in value]
    if len(set(inner)) < len(inner):  # Objects of one shape may each be another person's.
        raise RefusalError(tr(refusals.UNKNOWN_FIELDS))
    for key, value in profile.items():
        name, values = (prefix + key.replace("_", " "))[:200], value if isinstance(value, list) else [value]
        if len(values) == 1 and isinstance(values[0], dict):
            yield from _fields(values[0], f"{name}: ")
        elif any(isinstance(item, dict | list) for item in values):
            raise RefusalError(tr(refusals.UNKNOWN_FIELDS))
        elif key != "user_id":
            yield name, ", ".join(str(item) for item in values if item is not None)
