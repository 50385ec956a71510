"""Allow and block lists: entries such as `channel:123`, or a bare id for any kind."""

import re
from collections.abc import Collection

KINDS = ("space", "channel", "role", "person")
_OTHER_NAMES = {
    "server": "space",
    "guild": "space",
    "workspace": "space",
    "user": "person",
    "people": "person",
}
_ENTRY = re.compile(r"(?:(\w+):)?([\w.@-]+)")

Entries = frozenset[str]


def parse(text: str) -> Entries:
    entries = set()
    parts = re.sub(r"[,;\[\]\"']", " ", text).split(":")
    for word in ":".join(map(str.strip, parts)).split():
        entry = _ENTRY.fullmatch(word)
        kinds = [kind_named(entry[1])] if entry and entry[1] else KINDS
        if not entry or None in kinds:
            raise ValueError(
                "write entries such as space:ID, channel:ID, role:ID or person:ID, with commas between"
            )
        entries |= {f"{kind}:{entry[2]}" for kind in kinds}
    return frozenset(entries)


def kind_named(word: str) -> str | None:
    name = _OTHER_NAMES.get(word.lower(), word.lower())
    return name if name in KINDS else None


def ids_of(kind: str, entries: Collection[str]) -> set[str]:
    return {entry.removeprefix(f"{kind}:") for entry in entries if entry.startswith(f"{kind}:")}
