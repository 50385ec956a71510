"""What the platform adapters share."""

from collections.abc import Callable

# An adapter calls this once it has connected, with a check of whether its connection is still up.
OnConnected = Callable[[Callable[[], bool]], None]
