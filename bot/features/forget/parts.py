from dataclasses import dataclass

from bot.policy.held_turns import HeldTurns
from memory.lifecycle.erasure import Erasure
from memory.recall.search import Recall


@dataclass(frozen=True)
class Parts:
    erasure: Erasure
    recall: Recall
    held_turns: HeldTurns
