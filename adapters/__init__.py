"""Translates between each platform and the core. Internal: no Python API is offered."""

__all__: list[str] = []
