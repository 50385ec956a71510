"""What a platform's package declares, from which `run`, `doctor`, `setup` and `import` are built."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adapters.common.checks import Check
from adapters.common.questions import Questions
from bot.core import Core
from bot.settings import Settings

# An adapter calls this once it has connected, with a check of whether its connection is still up.
OnConnected = Callable[[Callable[[], bool]], None]


class ServerList(NamedTuple):
    served: list[str]
    others: list[str]
    public: bool  # Anyone may add the bot to a server.


# Is given the servers that were served before. Raises ConnectionError if the platform is down.
ListServers = Callable[[Settings, Collection[str]], Awaitable[ServerList]]


class Adapter(NamedTuple):
    serve: Callable[[Core, Settings, OnConnected], Awaitable[None]]  # Answers until it is cancelled.
    checks: Sequence[Check]  # The first is of the token.
    ask: Callable[[Questions], None]  # Its section of `confidant setup`.
    list_servers: ListServers | None = None  # For a platform where strangers can add the bot.


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    tokens: Sequence[str]  # Their variables, each of which is a field of `Settings` in lower case.
    load: Callable[[], Adapter]  # Imports the platform's library, which the terminal chat must not wait for.
    id_pattern: str  # Matches the id of any person, space, channel or role.
    account_pattern: str  # Matches an account after "NAME:", with the groups `id` and, if it has one, `home`.
    account_usage: str
    commands: Mapping[str, Callable[..., None]] = field(default_factory=dict)  # Subcommands of `confidant`.

    @property
    def title(self) -> str:
        return self.name.title()

    def has_token(self, settings: Settings) -> bool:
        return any(getattr(settings, name.lower()) for name in self.tokens)
