from dataclasses import dataclass

from bot.conversation.parts import Conversation
from bot.policy.audiences import Audiences
from bot.policy.paused_turns import PausedTurns
from bot.settings import Settings
from memory.recall.search import Recall


@dataclass(frozen=True)
class Parts:
    settings: Settings
    recall: Recall
    audiences: Audiences
    paused_turns: PausedTurns
    conversation: Conversation
