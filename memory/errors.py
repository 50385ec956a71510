"""Failures that have a meaning outside the module that raises them."""


class SetupError(Exception):
    """Something that only the admin can put right. The message names the cause and the fix."""


class IndexUnavailableError(Exception):
    """The vector index or the embedder did not answer. SQL still holds everything."""
