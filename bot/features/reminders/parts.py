from collections.abc import Mapping
from dataclasses import dataclass

from bot.events import SendDirect
from bot.policy.languages import Languages
from memory.lifecycle.erasure import Erasure
from memory.store.database import Database


@dataclass(frozen=True)
class Parts:
    database: Database
    erasure: Erasure
    languages: Languages
    senders: Mapping[str, SendDirect]
