from dataclasses import dataclass

from bot.policy.held_turns import HeldTurns
from bot.policy.languages import Languages
from bot.settings import Settings


@dataclass(frozen=True)
class Parts:
    settings: Settings
    held_turns: HeldTurns
    languages: Languages
