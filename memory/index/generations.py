"""Tells which copy in the index's folder is the live one.

Loading a shard holds the GIL for as long as it is large, and an open one cannot be moved. So a compacted
copy stays open where it was made, and a file names it. Until the first compaction, the folder itself is the shard.
"""

import os
import secrets
from pathlib import Path

POINTER_FILE = "current.txt"
PREFIX = "copy-"


def current(folder: Path) -> Path:
    """Return the folder of the live shard."""
    pointer = folder / POINTER_FILE
    named = pointer.read_bytes() if pointer.exists() else None
    return next((copy for copy in folder.glob(f"{PREFIX}*") if copy.name.encode() == named), folder)


def fresh(folder: Path) -> Path:
    """Return an unused path for a copy."""
    return folder / f"{PREFIX}{secrets.token_hex(4)}"


def switch(folder: Path, copy: Path) -> None:
    """Make the copy the live shard, in one step that a kill cannot split."""
    draft = copy / POINTER_FILE
    with draft.open("wb") as file:
        file.write(copy.name.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / POINTER_FILE)


def set_aside_others(folder: Path, scratch: Path, *, keep: str) -> None:
    """Move the files of all shards but the live one into `scratch`, for the caller to remove."""
    live = current(folder)
    for path in list(folder.glob(f"{PREFIX}*" if live == folder else "*")):
        if path.name not in (live.name, POINTER_FILE, keep):
            scratch.mkdir(exist_ok=True)
            path.rename(scratch / path.name)
