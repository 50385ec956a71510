from dataclasses import dataclass

from bot.policy.languages import Languages
from bot.policy.paused_turns import PausedTurns
from bot.settings import Settings


@dataclass(frozen=True)
class Parts:
    settings: Settings
    paused_turns: PausedTurns
    languages: Languages
