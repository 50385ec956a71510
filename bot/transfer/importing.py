"""Tells what kind of file or paste a person brought, and reads its facts."""

import csv
import io
import re
import zlib
from collections import Counter
from zipfile import BadZipFile, ZipFile

from pydantic_core import from_json

from bot.errors import RefusalError
from bot.text.redaction import clean
from bot.text.wording import one_line
from bot.transfer import markdown, refusals, rows
from bot.transfer.entries import Reading, Reason, Skipped
from bot.transfer.lines import check_count
from memory import facts

MAX_BYTES = 10 * 1024 * 1024
MAX_LINES = 5 * facts.MAX_PER_PERSON
TOPIC_CHARACTERS = 40

_MEMORIES_IN_ARCHIVE = re.compile(
    r"(?:^|/)memories(?:/[^./][^/]*)?\.json$"
)  # Claude's, and mem0's OpenMemory's.
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%PDF-|\{\\rtf|<!doctype html|<html|<\?xml)", re.IGNORECASE)
_JSON = re.compile(r"""\{\s*(?:["'}]|\Z)|\[\s*(?:["{\]]|\[\s*[\[{"]|\Z)""")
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
                raise RefusalError(refusals.WHOLE_CHATS if has_chats and not found else refusals.ARCHIVE)
            with archive.open(found[0]) as file:
                unzipped = file.read(MAX_BYTES + 1)
    except (
        BadZipFile,
        RuntimeError,
        ValueError,
        EOFError,
        OSError,
        zlib.error,
    ):  # Damaged, or it has a password.
        raise RefusalError(refusals.ARCHIVE) from None
    if len(unzipped) > MAX_BYTES:
        raise RefusalError(refusals.TOO_LARGE.format(megabytes=MAX_BYTES >> 20))
    return unzipped


def _decoded(data: bytes) -> str:
    if _DOCUMENT.match(data):
        raise RefusalError(refusals.DOCUMENT)
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        is_cut = error.reason == "unexpected end of data" and error.object.startswith((b"{", b"["))
        raise RefusalError(refusals.BROKEN_JSON if is_cut else refusals.NOT_TEXT) from None
    if "\0" in text:
        raise RefusalError(refusals.NOT_TEXT)
    return text


def _read_text(text: str, most: int) -> Reading:
    if not _JSON.match(text) and (fenced := _FENCED_JSON.search(text)):
        is_bulk = 2 * len(fenced[0]) > len(text)  # Otherwise it is an example in a page.
        text = fenced[1].strip() if is_bulk and _JSON.match(fenced[1]) else text
    if _JSON.match(text):
        return rows.read(_parsed(text), most)
    if _PART_OF_EXPORT.search(_CODE.sub("", text)):
        raise RefusalError(refusals.BROKEN_JSON)
    check_count(len(text.splitlines()), most)
    if table := _table(text):
        return rows.read(table, most)
    if _is_chat_log(text):
        raise RefusalError(refusals.WHOLE_CHATS)
    return markdown.read(text)


def _parsed(text: str) -> object:
    """Return a JSON document, or the list of a file's JSON lines."""
    try:
        return from_json(text)
    except ValueError:
        try:
            return [from_json(line) for line in text.split("\n") if line.strip()]
        except ValueError:
            raise RefusalError(refusals.BROKEN_JSON) from None


def _table(text: str) -> list[dict[str, str]]:
    """Return the rows of a CSV file whose header names a column of text, or none."""
    for delimiter in ",;\t":
        names = [name.strip(' "\r').lower() for name in text.partition("\n")[0].split(delimiter)]
        if len(names) > 1 and {*rows.TEXT_FIELDS, "contents"} & set(names):
            try:
                _, *records = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            except csv.Error:  # A quote that is never closed.
                raise RefusalError(refusals.DAMAGED_FACT.format(number=1)) from None
            return [dict(zip(names, record, strict=False)) for record in records if any(record)]
    return []


def _is_chat_log(text: str) -> bool:
    """Return whether a few speakers take turns. In a dated list, what stands before a colon seldom repeats."""
    speakers = Counter(_CHAT_LINE.findall(text))
    return sum(count > 1 for count in speakers.values()) > 1 and speakers.total() >= 2 * len(speakers)
