"""Collects the words of a shared message, or of a bot's post with its attachments and blocks."""

from collections.abc import Iterator
from typing import Any

from adapters.slack.api import Payload
from adapters.slack.markup import escape

# The keys that hold what a reader sees, in the order shown.
_SHOWN = ("pretext", "title", "text", "value", "fields", "elements", "rows", "blocks", "footer")
_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


def shared_messages(attachments: list[Payload]) -> list[Payload]:
    """Return the attachments that show another message, as opposed to a web page's preview."""
    return [each for each in attachments if each.get("is_share") or each.get("is_msg_unfurl")]


def text_of(post: Payload) -> str:
    """Return all the text of a message or an attachment, in Slack's markup."""
    lines = [line for line in _lines(post) if line.strip()]
    # `text` is often a copy of the blocks, for notifications.
    if lines.count(post.get("text") or "") > 1:
        lines.remove(post["text"])
    attached = [text_of(each) for each in post.get("attachments") or ()]
    nested = [text_of(each.get("message") or {}) for each in post.get("message_blocks") or () if not lines]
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
