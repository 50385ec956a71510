"""Reads facts from a list or a Markdown page, as people paste or save it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bot.transfer.entries import Imported, Reading, Skipped
from memory.words import WORD, sentences

LABEL_WORDS = 4  # A longer line that ends in a colon is an introduction, and no part of the items under it.
LONG_LINE = 300  # A longer paragraph is a summary, with a fact in each sentence.
DEEPEST = 16  # Spaces of indentation.

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .disable(["code", "lheading", "reference"])
    .enable("table")
)
_MARKER = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣●·・]\s*|\(?\d{1,5}[.)]\s+|\d{1,5}[、．]\s*)(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"(?:[-*_=] ?){3,}|```\w*|<!--.*-->")
# Colour codes, zero-width spaces and direction marks come along with copied text, and would hide a bullet.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\u2060\ufeff]")
_FRONT_MATTER = re.compile(r"\A---\n(?:\w+:.*\n)+---\n")
_DATED = re.compile(
    r"(?:[\[(](?P<bracketed>\d{4}-\d\d-\d\d)[\])][.:]?(?: [-–—])?"
    r"|(?P<plain>\d{4}-\d\d-\d\d)(?::| [-–—])"
    r"|\[[^\]]{1,30}\] [-–—]) "
)
_PLACEHOLDER = re.compile(
    r"(?:[^:：]{1,60}[:：])?\s*(?:\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|TBD|TODO|[^\w]*|_+)"
)


def read(text: str) -> Reading:
    reading = Reading()
    blocks = SyntaxTreeNode(_MARKDOWN.parse(_tidied(text))).children
    lists = [number for number, block in enumerate(blocks) if block.type == "bullet_list"]
    heading = label = ""
    for number, block in enumerate(blocks):
        if block.type == "bullet_list":
            _read_list(reading, block, label, heading)
        elif block.type == "table":
            for row in (node for node in block.children[-1].children if block.children[-1].type == "tbody"):
                name, *values = map(_plain, row.children)
                _add(reading, f"{name}: {', '.join(filter(None, values))}" if values else name)
        label, line = "", _plain(block) if block.type not in ("bullet_list", "table") else ""
        if not line:
            continue
        if line.endswith((":", "：")) and number + 1 in lists and len(line.split()) <= LABEL_WORDS:
            label = line.rstrip(":：")
        elif block.type == "heading" or _is_wrapped(block, "strong"):
            heading = "" if block.tag == "h1" else line
            reading.skipped.append(Skipped(line, "a heading"))
        elif _is_wrapped(block, "em") or line.endswith((":", "：")):
            reading.skipped.append(Skipped(line, "an introduction or a hint"))
        elif lists and (number == 0 == lists[0] - 1 or number == len(blocks) - 1 == lists[-1] + 1):
            reading.doubtful.append(Imported(text=line))
        else:
            for part in sentences(line) if len(line) > LONG_LINE else [line]:
                _add(reading, part)
    return reading


def _tidied(text: str) -> str:
    """Return Markdown in which every bullet is a dash, and each line outside a list is a block of its own."""
    lines = _FRONT_MATTER.sub("", "\n".join(_UNSEEN.sub("", text).splitlines())).expandtabs(4).splitlines()
    tidy: list[str] = []
    indents: list[int] = []  # Of the open bullets, as they were written.
    for number, raw in enumerate(lines):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if not line or _RULE.fullmatch(line):
            continue
        if marker := _MARKER.match(line):
            indents = [*(outer for outer in indents if outer < indent), indent][-DEEPEST // 2 :]
            tidy.append(f"{'  ' * (len(indents) - 1)}- {_as_text(line[marker.end() :])}")
        elif indents and indent > indents[-1]:  # A bullet that was wrapped.
            tidy[-1] += f" {line}"
        else:
            underlined = "".join(lines[number + 1 : number + 2]).startswith("===")
            in_table = line.startswith("|") and tidy[-1:] and tidy[-1].lstrip("\n").startswith("|")
            tidy.append(line if in_table else f"\n# {line}" if underlined else f"\n{line}")
            indents = []
    return "\n".join(tidy)


def _as_text(item: str) -> str:
    """Keep an item that begins with a number or a sign from opening another list."""
    return re.sub(r"^(\d*)([.)#>+-])(?= )", r"\1\\\2", item)


def _read_list(reading: Reading, items: SyntaxTreeNode, parent: str, heading: str) -> None:
    for item in items.children:
        nested = [child for child in item.children if child.type == "bullet_list"]
        own = " ".join(_plain(child) for child in item.children if child not in nested)
        is_label = bool(nested) and (own.endswith((":", "：")) or len(own.split()) <= LABEL_WORDS)
        if not is_label:
            # "Coriander" under "Dislikes" says nothing by itself.
            _add(reading, own, parent or (heading if len(own.split()) == 1 and own.isascii() else ""))
        for child in nested:
            _read_list(reading, child, ": ".join(filter(None, [parent, own.rstrip(":：.")])), heading)


def _add(reading: Reading, line: str, parent: str = "") -> None:
    at = None
    if dated := _DATED.match(line):
        with suppress(ValueError):  # An impossible date stays in the text.
            written = dated["bracketed"] or dated["plain"]
            at = datetime.fromisoformat(written).replace(hour=12, tzinfo=UTC) if written else None
            line = line[dated.end() :].strip()
    if not _PLACEHOLDER.fullmatch(line):
        reading.facts.append(Imported(text=f"{parent}: {line}" if parent else line, at=at))
    elif WORD.search(line):
        reading.skipped.append(Skipped(line, "not filled in"))


def _plain(block: SyntaxTreeNode) -> str:
    """Return a block's text without its emphasis. A link keeps its address."""
    parts, address = [], ""
    for token in _inline_tokens(block):
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        parts.append(address if token.type == "link_close" else token.content)
    return " ".join("".join(parts).split())


def _is_wrapped(block: SyntaxTreeNode, emphasis: str) -> bool:
    kinds = [token.type for token in _inline_tokens(block) if token.content or token.type != "text"]
    return kinds[:1] == [f"{emphasis}_open"] and kinds.index(f"{emphasis}_close") == len(kinds) - 1


def _inline_tokens(block: SyntaxTreeNode) -> list[Token]:
    return [child for token in block.to_tokens() for child in token.children or ()]
