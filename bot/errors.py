"""The errors whose message is for the person."""


class RefusalError(Exception):
    """A request that cannot be met. The message is for the person, and says what to do."""


class LimitError(RefusalError):
    """A refusal that a channel hears once in `seconds`, for each person and `limit`."""

    def __init__(self, text: str, *, limit: str, seconds: float) -> None:
        super().__init__(text)
        self.limit = limit
        self.seconds = seconds
