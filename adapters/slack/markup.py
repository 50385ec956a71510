"""Reads the text of Slack's markup, blocks and attachments, and escapes outgoing text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from adapters.common.splitting import utf16_length
from adapters.slack.api import Payload

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER = re.compile(r"<@([^<>|\s]+)(?:\|[^<>]*)?>")

_PING = re.compile(r"<(?=[@#]|!(?!doctype|--|\[))", re.IGNORECASE)
# ASCII, because Japanese and Chinese put no space round a word.
_BARE_PING = re.compile(r"(?<!\w)@(?=(?:here|channel|everyone)\b)", re.IGNORECASE | re.ASCII)
_MARKDOWN = re.compile(
    r"""
      (?P<kept>
          ^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?s:.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)  # code block
        | (?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)  # code span
        | ^(?:[ \t]*>)+  # quote marks
      )
    | <(?P<address>https?://[^\s<>|]+)>
    | \\?(?P<bracket>[<>])
    """,
    re.MULTILINE | re.VERBOSE,
)
# The keys that hold what a reader sees, in the order shown.
_SHOWN = ("pretext", "title", "text", "value", "fields", "elements", "rows", "blocks", "footer")
_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


def mentioned(text: str) -> list[str]:
    """Return the ids of the users that `text` mentions, each once."""
    return list(dict.fromkeys(_USER.findall(text)))


def without_mention(text: str, user: str) -> str:
    return re.sub(rf"<@{re.escape(user)}(?:\|[^<>]*)?>[,:]?[ \t]?", "", text).strip()


def readable(text: str, names: Mapping[str, str], *, keep_ids: bool = False) -> str:
    """Return `text` as people see it. With `keep_ids`, mentions stay as `<@U1>` and `<#C1>`."""

    def shown(token: re.Match[str]) -> str:
        target, label = token[1], token[2]
        sigil, name = target[0], target[1:]
        if keep_ids and sigil in "@#!":
            return f"<{target}>"
        if sigil == "@":
            return "@" + escape(names.get(name) or label or name)
        if sigil == "#":
            return f"#{label or name}"
        if sigil == "!":
            return label or "@" + name.partition("^")[0]
        if not label:
            return target
        # Slack makes a link of a bare domain, address or number, and keeps what was typed as its label.
        return label if label in (target, target.partition(":")[2].lstrip("/")) else f"{label} ({target})"

    return unescape(_TOKEN.sub(shown, text))


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_markdown(text: str) -> str:
    """Return Markdown that pings nobody. Code, quotes and the `&` in links keep their meaning."""

    def escaped(match: re.Match[str]) -> str:
        return match["kept"] or match["address"] or escape(match["bracket"])

    # Pings go last and everywhere, because Slack may not agree with us on what is code.
    text = _PING.sub("&lt;", _MARKDOWN.sub(escaped, text))
    return _BARE_PING.sub("@\N{WORD JOINER}", text)


def sent_length(text: str) -> int:
    """Return an upper bound on the length of `text` once escaped."""
    return utf16_length(escape(text)) + text.count("@")


def sent_bytes(text: str) -> int:
    """Return an upper bound on the UTF-8 size of `text` once escaped. A word joiner takes three bytes."""
    return len(escape(text).encode("utf-8", "surrogatepass")) + 3 * text.count("@")


def shared_messages(attachments: list[Payload]) -> list[Payload]:
    """Return the attachments that show another message, as opposed to a web page's preview."""
    return [post for post in attachments if post.get("is_share") or post.get("is_msg_unfurl")]


def text_of(post: Payload) -> str:
    """Return all the text of a message or an attachment, in Slack's markup."""
    lines = [line for line in _lines(post) if line.strip()]
    # `text` is often a copy of the blocks, for notifications.
    if lines.count(post.get("text") or "") > 1:
        lines.remove(post["text"])
    attached = [text_of(attachment) for attachment in post.get("attachments") or ()]
    nested = [text_of(block.get("message") or {}) for block in post.get("message_blocks") or () if not lines]
    return "\n".join(filter(None, [*lines, *attached, *nested])) or post.get("fallback") or ""


def _lines(node: Any) -> Iterator[str]:
    match node:
        case str():
            yield node
        case list():
            for child in node:
                yield from _lines(child)
        case {"type": "actions"}:
            pass
        case {"type": kind, "elements": list(elements)} if kind in _INLINE:
            yield "".join(map(_inline, elements))
        case dict():
            for key in _SHOWN:
                yield from _lines(node.get(key))


def _inline(element: Payload) -> str:
    match element:
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "link", "url": url}:
            return f"<{escape(url)}|{escape(element.get('text') or url)}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    return escape(element.get("text") or "")
