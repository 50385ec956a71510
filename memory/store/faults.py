"""Tells storage failures, such as a full disk or an unreachable database, from bugs."""

import errno
import sqlite3

import sqlalchemy.exc

FULL = "the disk is full"
READ_ONLY = "the database is read-only"
AWAY = "the database is not answering"

# PostgreSQL's classes: connection, resources and operator intervention. And a lock that timed out.
_POSTGRES_STATES = ("08", "53", "57", "55P03")
_SQLITE_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def storage_fault(error: BaseException | None) -> str | None:
    """Return FULL, READ_ONLY or AWAY if the storage caused this error, and None for any other error."""
    while error:
        code, state = getattr(error, "sqlite_errorcode", 0) & 0xFF, str(getattr(error, "sqlstate", ""))
        if code == sqlite3.SQLITE_FULL or state == "53100" or getattr(error, "errno", None) == errno.ENOSPC:
            return FULL
        if code == sqlite3.SQLITE_READONLY or state == "25006":
            return READ_ONLY
        invalidated = getattr(error, "connection_invalidated", False)
        lost = invalidated or isinstance(error, OSError | sqlalchemy.exc.TimeoutError)
        closed = type(error).__name__ == "InterfaceError" and type(error).__module__.startswith("asyncpg")
        if lost or closed or code in _SQLITE_CODES or state.startswith(_POSTGRES_STATES):
            return AWAY
        error = error.__cause__
    return None
