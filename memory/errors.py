"""Failures that have a meaning outside the module that raises them."""

import traceback
from pathlib import Path


class SetupError(Exception):
    """Something that only the admin can put right. The message names the cause and the fix."""


class OutageError(Exception):
    """A service is away. A job that meets one waits for it, however long that takes."""


class IndexUnavailableError(OutageError):
    """The vector index or the embedder did not answer. SQL still holds everything."""


def describe(error: BaseException) -> str:
    """A failure's type and origin, for a log. Its message is left out, because it may quote someone."""
    frames = traceback.extract_tb(error.__traceback__)
    origin = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    cause = f", from {describe(error.__cause__)}" if error.__cause__ else ""
    return f"{type(error).__name__}{origin}{cause}"
