from dataclasses import dataclass

from bot.conversation.parts import Conversation
from bot.policy.admission import Admission
from bot.policy.audiences import Audiences
from bot.policy.budget import Budget


@dataclass(frozen=True)
class Parts:
    admission: Admission
    audiences: Audiences
    budget: Budget
    conversation: Conversation
