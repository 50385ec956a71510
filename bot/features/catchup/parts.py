from dataclasses import dataclass

from bot.conversation.parts import Conversation
from bot.policy.budget import Budget


@dataclass(frozen=True)
class Parts:
    budget: Budget
    conversation: Conversation
