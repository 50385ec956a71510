"""Renders a reply as Discord messages."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any

import discord

from adapters.common.splitting import split, utf16_length
from bot.events import Button, File, Item, Picker, Reply
from bot.text.translation import tr
from bot.text.wording import one_line

MESSAGE_LIMIT = 2000
EMBED_LIMIT = 4096
ALL_EMBEDS_LIMIT = 6000
LABEL_LIMIT = 80
OPTION_LIMIT = 50  # Half of Discord's 100, since a character may count twice.
SHORTER_ITEMS = (160, 120, 80, 40)

# discord.py's own escaping misses numbered lists, and lets links unfurl.
MARKUP = re.compile(
    r"""
      (?P<url> https?://[^\s<>]{0,1000}[^\s<>.,:;!?"')\]] (?= [.,:;!?"')\]]* (?:[\s<>]|$) ) )
    | (?P<lead> ^[ ]* (?: [0-9]+(?=\.\s) | (?=[-+\#>]) ) ) (?P<marker> . )
    | (?P<crowd> @(?=everyone|here) )
    | [\\*_~|`\[<]
    | :(?=//|[a-z]\w*:)
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Part:
    """One message of a reply."""

    content: str
    view: discord.ui.View | None = None
    file: File | None = None
    embeds: Sequence[discord.Embed] = ()
    may_unfurl: bool = False  # Escaped text cannot.

    def options(self) -> dict[str, Any]:
        """Return the keyword arguments to send this part. Call it for each send: a file is read once."""
        # The flag also hides the bot's own embeds, which a press may bring to a message with buttons.
        options: dict[str, Any] = {"suppress_embeds": self.may_unfurl or not self.view}
        if self.embeds:
            options["embeds"] = self.embeds
        if self.view:
            options["view"] = self.view
        if self.file:
            options["file"] = discord.File(io.BytesIO(self.file.data), self.file.name)
        return options


def render(reply: Reply, *, embeds: bool = False) -> list[Part]:
    """Return the answer with its buttons, then a message for each file and notice.

    A press rewrites only one message, so with `embeds` a long answer with buttons is kept to one.
    """
    text = reply.text if reply.markdown else escape(reply.text)
    contents = _split("\n".join([text, *_lines(reply.items)]))
    parts = [Part(content, may_unfurl=reply.markdown) for content in contents]
    if embeds and len(parts) > 1 and reply.buttons and not reply.markdown:
        parts = _one_message(text, reply.items) or parts
    if parts and reply.buttons:
        parts[-1] = replace(parts[-1], view=_view(reply.buttons, reply.picker))
    parts += [Part(escape(file.name), file=file) for file in reply.files]
    parts += [Part(content) for notice in reply.notices for content in _split(escape(notice))]
    return parts


def escape(text: str) -> str:
    """Return Markdown that shows `text` as written, with no mention or link preview."""
    return MARKUP.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    if match["url"]:
        return f"<{match['url']}>"
    if match["marker"]:
        return f"{match['lead']}\\{match['marker']}"
    if match["crowd"]:
        return "@\N{ZERO WIDTH SPACE}"
    return f"\\{match[0]}"


def _one_message(text: str, items: Sequence[Item]) -> list[Part]:
    """Return one message with the overflow in embeds, or none if even short items do not fit."""
    content, *overflow = _split(text) or [""]
    if overflow:
        first, _, rest = text.partition("\n")
        content, overflow = (first, [rest]) if utf16_length(first) <= MESSAGE_LIMIT else ("", [text])
    shortened = ([replace(item, text=one_line(item.text, most)) for item in items] for most in SHORTER_ITEMS)
    for shown in chain([items], shortened):
        body = "\n".join([*overflow, *_lines(shown)])
        if utf16_length(body) <= ALL_EMBEDS_LIMIT:
            embeds = [discord.Embed(description=page) for page in _split(body, EMBED_LIMIT)]
            return [Part(content, embeds=embeds)]
    return []


def _lines(items: Sequence[Item]) -> Iterator[str]:
    for group, members in groupby(items, key=lambda item: " ".join(item.group.split())):
        if group:
            yield f"### {escape(group)}"
        yield from map(_line, members)


def _line(item: Item) -> str:
    line = f"**{escape(item.label)}** {escape(item.text)}" if item.label else escape(item.text)
    notes = [escape(item.detail)] if item.detail else []
    if item.link:
        source = tr("source")
        notes.append(f"[{source}](<{item.link}>)")
    return f"{line}\n-# {' · '.join(notes)}" if notes else line


def _split(text: str, limit: int = MESSAGE_LIMIT) -> list[str]:
    if utf16_length(text) <= limit:
        return [text] if text.strip() else []
    # One character is kept spare, so that a backslash can follow what it escapes across a cut.
    pieces = split(text, limit - 1, utf16_length)
    for index in range(len(pieces) - 1):
        piece = pieces[index]
        if (len(piece) - len(piece.rstrip("\\"))) % 2:
            pieces[index], pieces[index + 1] = piece[:-1], "\\" + pieces[index + 1]
    return [piece for piece in pieces if piece.strip()]


def _view(buttons: Sequence[Button], picker: Picker | None) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    if picker:
        options = [
            discord.SelectOption(
                label=one_line(f"{option.label} {option.text}", OPTION_LIMIT), value=option.value
            )
            for option in picker.options
        ]
        view.add_item(
            discord.ui.Select(
                custom_id=picker.id, placeholder=picker.label, options=options, max_values=len(options)
            )
        )
    for button in buttons:
        style = discord.ButtonStyle.danger if button.danger else discord.ButtonStyle.secondary
        view.add_item(discord.ui.Button(label=button.label[:LABEL_LIMIT], custom_id=button.id, style=style))
    # Presses are routed by id, so they outlive a restart. A live view would be kept for ever.
    view.stop()
    return view
