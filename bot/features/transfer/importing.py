"""Tells what kind of file or paste a person brought, and reads its facts."""

import csv
import io
import re
import zlib
from collections import Counter
from itertools import product
from zipfile import BadZipFile, ZipFile

from pydantic_core import from_json

from bot.errors import RefusalError
from bot.features.transfer import markdown, refusals, rows
from bot.features.transfer.entries import Reading, Reason, Skipped
from bot.features.transfer.lines import check_count
from bot.text.redaction import clean
from bot.text.translation import tr
from bot.text.wording import one_line
from memory.kinds import facts
from memory.words import WORD

MAX_BYTES = 10 * 1024 * 1024
MAX_LINES = 5 * facts.MAX_PER_PERSON
TOPIC_CHARACTERS = 40
TITLE_LINES = 10

_TEXT_COLUMNS = {*rows.TEXT_FIELDS, "contents"}
_OTHER_COLUMNS = {"id", "created_at", "updated_at", "date", "timestamp", "author", "role"}
# Claude's, and mem0's OpenMemory's.
_MEMORIES_IN_ARCHIVE = re.compile(r"(?:^|/)memories(?:/[^./][^/]*)?\.json$")
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%PDF-|\{\\rtf|<!doctype html|<html|<\?xml)", re.IGNORECASE)
_JSON = re.compile(r"""\{\s*(?:["'}]|\Z)|\[\s*(?:["{\]]|\[\s*[\[{"]|\Z)""")
_COMMENTS = re.compile(r"\A(?://.*\s*){1,5}")
_FENCED_JSON = re.compile(r"```(?:json)?\s*([\[{][^`]*)```")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_PART_OF_EXPORT = re.compile(r'"format":\s*"confidant-|"(?:text|memory|content)":\s*"')
# A date, a time and a speaker, as messengers save a chat.
_CHAT_LINE = re.compile(
    r"^\W?\[?\d[\d./-]{5,10},? \d\d?:\d\d[^\]\n-]{0,9}(?:\]| -) ([^:\n]{1,40}?)(?:: |\r?$)", re.MULTILINE
)


def read(data: bytes, most: int = MAX_LINES) -> Reading:
    """Return a file's facts and what was skipped, or raise RefusalError with the cause."""
    reading = _read_text(_decoded(_unzipped(data) if data.startswith(b"PK\x03\x04") else data), most)
    # Each text was masked before it was split. A heading that was joined to it may have made it a password.
    for fact in reading.facts:
        fact.text = clean(fact.text) if len(fact.text) <= facts.MAX_CHARACTERS else fact.text
        fact.topic = one_line(clean(fact.topic[: facts.MAX_CHARACTERS]), TOPIC_CHARACTERS)
    reading.skipped += [
        Skipped(fact.text, Reason.TOO_LONG) for fact in reading.facts if len(fact.text) > facts.MAX_CHARACTERS
    ]
    reading.facts = [fact for fact in reading.facts if 0 < len(fact.text) <= facts.MAX_CHARACTERS]
    return reading


def _unzipped(data: bytes) -> bytes:
    """Return the file of memories in a data export."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            found = list(filter(_MEMORIES_IN_ARCHIVE.search, archive.namelist()))
            if len(found) != 1:
                has_chats = any(
                    re.search(r"(?:conversations|channels|messages).*\.json$", name[-100:])
                    for name in archive.namelist()
                )
                raise RefusalError(tr(refusals.WHOLE_CHATS if has_chats and not found else refusals.ARCHIVE))
            with archive.open(found[0]) as file:
                unzipped = file.read(MAX_BYTES + 1)
    # It is damaged, or it has a password.
    except (BadZipFile, RuntimeError, ValueError, EOFError, OSError, zlib.error):
        raise RefusalError(tr(refusals.ARCHIVE)) from None
    if len(unzipped) > MAX_BYTES:
        raise RefusalError(tr(refusals.TOO_LARGE, megabytes=MAX_BYTES >> 20))
    return unzipped


def _decoded(data: bytes) -> str:
    if _DOCUMENT.match(data):
        raise RefusalError(tr(refusals.DOCUMENT))
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        is_cut = error.reason == "unexpected end of data" and error.object.startswith((b"{", b"["))
        raise RefusalError(tr(refusals.BROKEN_JSON if is_cut else refusals.NOT_TEXT)) from None
    if "\0" in text:
        raise RefusalError(tr(refusals.NOT_TEXT))
    return text


def _read_text(text: str, most: int) -> Reading:
    if not _JSON.match(text) and (fenced := _FENCED_JSON.search(text)):
        is_bulk = 2 * len(fenced[0]) > len(text)  # Otherwise it is an example in a page.
        text = fenced[1].strip() if is_bulk and _JSON.match(fenced[1]) else text
    if _JSON.match(document := _COMMENTS.sub("", text)):
        return rows.read(_parsed(document), most)
    if _PART_OF_EXPORT.search(_CODE.sub("", text)):
        raise RefusalError(tr(refusals.BROKEN_JSON))
    check_count(len(text.splitlines()), most)
    if table := _read_table(text, most):
        return table
    if _is_chat_log(text):
        raise RefusalError(tr(refusals.WHOLE_CHATS))
    return markdown.read(clean(text))


def _parsed(text: str) -> object:
    """Return a JSON document, or the list of a file's JSON lines."""
    try:
        return from_json(text)
    except ValueError:
        try:
            return [from_json(line) for line in text.split("\n") if line.strip()]
        except ValueError:
            raise RefusalError(tr(refusals.BROKEN_JSON)) from None


def _read_table(text: str, most: int) -> Reading | None:
    """Read a CSV file whose header, perhaps under a title, names the fields of an export."""
    lines = [line for line in text.splitlines(keepends=True) if not line.startswith("```")]
    for (number, line), delimiter in product(enumerate(lines[:TITLE_LINES]), ",;\t"):
        names = ["_".join(name.strip().strip('"').lower().split()) for name in line.split(delimiter)]
        if len(names) > 1 and (
            "user_id" in names or (_TEXT_COLUMNS & {*names} and _OTHER_COLUMNS & {*names})
        ):
            try:
                records = list(csv.reader(lines[number + 1 :], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:  # A quote that is never closed.
                raise RefusalError(tr(refusals.UNKNOWN_FIELDS)) from None
            filled = [dict(zip(names, cells, strict=False)) for cells in records if "".join(cells).strip()]
            reading = rows.read(filled, most)
            reading.skipped += [
                Skipped(title, Reason.HEADING) for title in lines[:number] if WORD.search(title)
            ]
            return reading
    return None


def _is_chat_log(text: str) -> bool:
    """Return whether a few speakers take turns. In a dated list, what stands before a colon seldom repeats."""
    speakers = Counter(_CHAT_LINE.findall(text))
    return sum(count > 1 for count in speakers.values()) > 1 and speakers.total() >= 2 * len(speakers)
