from dataclasses import dataclass

from bot.conversation.parts import Conversation
from bot.policy.audiences import Audiences
from bot.policy.held_turns import HeldTurns
from bot.settings import Settings
from memory.recall.search import Recall


@dataclass(frozen=True)
class Parts:
    settings: Settings
    recall: Recall
    audiences: Audiences
    held_turns: HeldTurns
    conversation: Conversation
