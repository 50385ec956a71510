"""SQLCipher: SQLite with every page of the file and of its log encrypted and authenticated.

Its temporary tables, and the copy that a scrub makes, stay in memory.
"""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import aiosqlite
import sqlcipher3
from sqlalchemy.dialects.sqlite.aiosqlite import AsyncAdapt_aiosqlite_dbapi

from memory.encryption import LABEL_BYTES, Key, label_in
from memory.store.disk import require_room, sync_folder

ROWS_AT_ONCE = 64  # aiosqlite's own default.


def connect(path: Path | str, key: Key | None, **options: Any) -> Any:
    connection = sqlcipher3.connect(str(path), **options)
    connection.execute("PRAGMA cipher_log_level=NONE")  # Its errors are raised too.
    # Most processors have instructions for it, unlike SQLCipher's own choice, SHA-512. It is part of the format.
    connection.execute("PRAGMA cipher_default_hmac_algorithm=HMAC_SHA256")
    if key:
        connection.execute(f'PRAGMA key="{_literal(key)}"')
    return connection


def async_driver(key: Key) -> Any:
    """Return the driver for SQLAlchemy's aiosqlite dialect, with SQLCipher's connections and errors."""

    def in_thread(path: str, **options: Any) -> aiosqlite.Connection:
        return aiosqlite.Connection(partial(connect, path, key, **options), ROWS_AT_ONCE)

    threaded: Any = SimpleNamespace(**vars(aiosqlite) | vars(sqlcipher3))
    threaded.connect, threaded.Connection = in_thread, aiosqlite.Connection
    return AsyncAdapt_aiosqlite_dbapi(threaded, sqlcipher3)


def label_of(path: Path) -> bytes | None:
    """Return the label of a database's key, or None if it is not encrypted.

    Call it before connecting: closing a file drops all the locks that its process has on it.
    """
    with path.open("rb") as file:
        return label_in(file.read(LABEL_BYTES))


def encrypt(path: Path, old: Key | None, new: Key) -> None:
    """Give a closed database another key. A copy takes its place in one step, so a kill harms nothing."""
    draft = path.with_name(f"{path.name}.encrypting")
    draft.unlink(missing_ok=True)
    with closing(connect(path, old, isolation_level=None)) as connection:
        # This takes in the log, which must not outlive its file, and fails if anyone else is connected.
        connection.execute("PRAGMA journal_mode=DELETE")
        require_room(path.parent, path.stat().st_size * 11 // 10)
        connection.execute("ATTACH ? AS encrypted KEY ?", [str(draft), _literal(new)])
        connection.execute("PRAGMA encrypted.journal_mode=OFF")
        connection.execute("SELECT sqlcipher_export('encrypted')").fetchall()
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def _literal(key: Key) -> str:
    """Return a raw key with its salt, which SQLCipher writes at the start of the file."""
    return f"x'{key.derived('database').hex()}{key.label.hex()}'"
