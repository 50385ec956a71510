"""What is known, who may hear it and how it is found. Internal: no Python API is offered."""

__all__: list[str] = []
