"""What a reader can click in Markdown, by two readings that disagree on what is code."""

import re

from markdown_it import MarkdownIt

_COMMONMARK = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_BARE = re.compile(r"https?://\S+|[\w.@-]+\.example(?:[/?#]\S*)?")
# Discord tries its rules at each position in turn, so emphasis that opens first can end inside code.
_DISCORD = re.compile(
    r"""
      \\[^0-9A-Za-z\s]
    | ```(?:[a-z0-9_+.\#-]+?\n)?\n*[^\n].*?\n*```
    | (?P<ticks>`+).*?[^`](?P=ticks)(?!`)
    | \[(?:\[[^\]]*\]|[^\[\]]|\](?=[^\[]*\]))*\]\(\s*<?(?P<masked>https?:[^\s)>]+)>?\s*\)
    | <(?P<auto>https?:/[^ >]+)>
    | (?P<bare>https?://[^\s<]+[^<.,:;"')\]\s])
    | (?P<mark>\*\*|__|~~|\|\||\*(?=\S)|\b_)(?P<inner>(?:\\.|[^\\])+?)(?P=mark)
    """,
    re.VERBOSE | re.DOTALL,
)


def clickable_in_commonmark(text):
    """With bare addresses and names linked too, as on Slack."""
    found = []
    for block in _COMMONMARK.parse(text):
        for token in block.children or ():
            found += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
            found += _BARE.findall(token.content) if token.type == "text" else []
    return [address.rstrip(".,)") for address in found]


def clickable_on_discord(text):
    found = []
    for match in _DISCORD.finditer(text):
        found += clickable_on_discord(match["inner"]) if match["inner"] else []
        found += filter(None, [match["masked"], match["auto"], match["bare"]])
    return found
