"""Tells a database that is full or away from a mistake in the code."""

import errno
import sqlite3

import sqlalchemy.exc

FULL = "the disk is full"
AWAY = "the database is not answering"

# PostgreSQL's classes: connection, resources and operator intervention. And a lock that timed out.
_AWAY_STATES = ("08", "53", "57", "55P03")
_AWAY_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def storage_fault(error: BaseException | None) -> str | None:
    """What is wrong, if it is something that passes by itself or that the admin can put right."""
    while error:
        code, state = getattr(error, "sqlite_errorcode", 0) & 0xFF, str(getattr(error, "sqlstate", ""))
        if code == sqlite3.SQLITE_FULL or state == "53100" or getattr(error, "errno", None) == errno.ENOSPC:
            return FULL
        lost = isinstance(error, OSError | sqlalchemy.exc.TimeoutError) or getattr(
            error, "connection_invalidated", False
        )
        closed = type(error).__name__ == "InterfaceError" and type(error).__module__.startswith("asyncpg")
        if lost or closed or code in _AWAY_CODES or state.startswith(_AWAY_STATES):
            return AWAY
        error = error.__cause__
    return None
