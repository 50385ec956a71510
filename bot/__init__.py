"""What to say and what to learn, on any platform. Internal: no Python API is offered."""

__all__: list[str] = []
