from collections.abc import Mapping
from dataclasses import dataclass

from bot.events import Platform
from bot.policy.budget import Budget
from bot.policy.held_turns import HeldTurns
from bot.policy.languages import Languages
from bot.settings import Settings
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.expiry import Expiry
from memory.lifecycle.tracing import Tracer


@dataclass(frozen=True)
class Parts:
    settings: Settings
    erasure: Erasure
    expiry: Expiry
    tracer: Tracer
    budget: Budget
    held_turns: HeldTurns
    languages: Languages
    platforms: Mapping[str, Platform]
