"""What the bot sent, as a member reads it."""

from dataclasses import dataclass


@dataclass
class Post:
    """Something that the bot sent."""

    body: dict
    channel: str
    ts: str
    only_for: str | None = None  # The user who sees it, if it is ephemeral.

    @property
    def thread(self):
        return self.body.get("thread_ts")

    @property
    def blocks(self):
        return self.body.get("blocks") or []

    @property
    def text(self):
        """What a reader sees, with the markup left in."""
        shown = [text for block in self.blocks for text in texts_of(block)]
        text = "\n".join(shown) or self.body.get("markdown_text") or self.body["text"]
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

    @property
    def buttons(self):
        rows = [block["elements"] for block in self.blocks if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}


def texts_of(block):
    match block["type"]:
        case "markdown":
            return [block["text"]]
        case "section" | "header":
            return [block["text"]["text"]]
        case "context":
            return [element["text"] for element in block["elements"]]
    return []
