from collections.abc import Mapping
from dataclasses import dataclass

from bot.events import Platform
from bot.policy.budget import Budget
from bot.policy.languages import Languages
from bot.policy.paused_turns import PausedTurns
from bot.settings import Settings
from memory.lifecycle.blocking import QuoteMarker
from memory.lifecycle.erasure import Erasure
from memory.lifecycle.expiry import Expiry


@dataclass(frozen=True)
class Parts:
    settings: Settings
    erasure: Erasure
    expiry: Expiry
    quote_marker: QuoteMarker
    budget: Budget
    paused_turns: PausedTurns
    languages: Languages
    platforms: Mapping[str, Platform]
