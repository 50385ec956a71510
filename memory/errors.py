"""Failures that have a meaning outside the module that raises them."""

import traceback
from pathlib import Path


class SetupError(Exception):
    """A problem that only the admin can fix. The message names the cause and the fix."""


class OutageError(Exception):
    """A service is unavailable. A job that meets this is retried until the service is back."""


class IndexUnavailableError(OutageError):
    """The vector index or the embedder did not answer. SQL still holds everything."""


class IndexDamagedError(IndexUnavailableError):
    """The index's files cannot be used, so waiting will not help: it must be rebuilt."""


def describe(error: BaseException) -> str:
    """Return an error's type and origin for a log, without its message, which may quote someone."""
    frames = traceback.extract_tb(error.__traceback__)
    origin = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    cause = f", from {describe(error.__cause__)}" if error.__cause__ else ""
    return f"{type(error).__name__}{origin}{cause}"
