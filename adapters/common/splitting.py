"""Splits Markdown into messages that fit a platform's limit, each with its code balanced."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").disable(["inline", "html_block"])
_LONGEST_FENCE = 40
_SPAN_OR_ESCAPE = re.compile(r"\\.|(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")
_SPAN_ROOM = 4  # For a span's closing backticks, and a space before them.


class _Fence(NamedTuple):
    opening: str
    closing: str


def split(text: str, limit: int, measure: Callable[[str], int] = len) -> list[str]:
    """Split `text` into messages. `measure` is the platform's length, and must add up over parts."""
    parts: list[str] = []
    current, size = "", 0
    inside: _Fence | None = None
    for line, after in _lines(text):
        if after and not inside and current and size + measure(line + after.closing) + limit // 10 > limit:
            parts.append(current)  # A block should not open on a message's last line.
            current, size = "", 0
        while line:
            reopening = inside.opening if inside else ""
            room = limit - size - (measure(f"\n{after.closing}") if after else 0)
            if measure(line[: limit + 1]) <= room:
                current, size = current + line, size + measure(line)
                break
            if current == reopening:
                if inside and not after:
                    room -= measure(f"\n{inside.closing}")
                head = fitting_start(line, room, measure)
                head, line = (head, line[len(head) :]) if inside or after else _cut_prose(line, len(head))
                current += head
            parts.append(_closed(current, inside))
            current, size = reopening, measure(reopening)
        inside = after
    parts.append(_closed(current, inside))
    return [part.strip("\n") for part in parts if part.strip()]


def utf16_length(text: str) -> int:
    """Return the length in UTF-16 units, the stricter way to count an emoji."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _closed(text: str, fence: _Fence | None) -> str:
    return text.removesuffix("\n") + f"\n{fence.closing}" if fence else text


def fitting_start(text: str, room: int, measure: Callable[[str], int]) -> str:
    """Return as much of `text` as fits, ending at a line break or a space if one is near."""
    end = min(len(text), max(room, 1))
    while end > 1 and (size := measure(text[:end])) > room:
        end = max(1, end * room // size)
    if end < len(text):
        for gap in "\n ":
            if (position := text.rfind(gap, end // 2, end)) >= 0:
                return text[: position + 1]
    return text[:end]


def _cut_prose(line: str, end: int) -> tuple[str, str]:
    """Cut a line at `end` or before, so that code stays code on both sides and no address in it becomes a link."""
    for found in _SPAN_OR_ESCAPE.finditer(line):
        if found.start() >= end:
            break
        if found.end() > end and found.start() > 0:
            end = found.start()
        elif found.end() > end > 3 * _SPAN_ROOM:  # It is longer than a message.
            ticks, end = found[1], end - _SPAN_ROOM
            # Only a span with several backticks can hold one, which must not touch its own.
            space = " " if len(ticks) > 1 else ""
            return f"{line[:end]}{space}{ticks}", f"{ticks}{space}{line[end:]}"
    return line[:end], line[end:]


def _lines(text: str) -> Iterator[tuple[str, _Fence | None]]:
    """Yield each line, and the fence that is open after it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    lines = text.split("\n")
    fences: dict[int, _Fence] = {}
    for token in _PARSER.parse(text + "\n"):
        if token.type == "fence" and token.map and len(token.markup) <= _LONGEST_FENCE:
            first = token.map[0]
            indent = lines[first].partition(token.markup)[0][:_LONGEST_FENCE]
            marker = "".join(c if c == ">" else " " for c in indent) + token.markup
            fence = _Fence(f"{marker}{token.info.strip()[:20]}\n", marker)
            fences |= dict.fromkeys(range(first, first + token.content.count("\n") + 1), fence)
    for number, line in enumerate(lines):
        yield line + ("\n" if number < len(lines) - 1 else ""), fences.get(number)
