from dataclasses import dataclass

from bot.conversation.parts import Conversation
from bot.learning.classifier import Classifier
from bot.learning.learner import Learner
from bot.learning.topics import Topics
from bot.policy.admission import Admission
from bot.policy.budget import Budget
from bot.settings import Settings
from memory.kinds.facts import Facts
from memory.lifecycle.edits import Edits
from memory.lifecycle.erasure import Erasure
from memory.recall.search import Recall


@dataclass(frozen=True)
class Parts:
    settings: Settings
    facts: Facts
    edits: Edits
    erasure: Erasure
    admission: Admission
    learner: Learner
    classifier: Classifier
    topics: Topics
    recall: Recall
    budget: Budget
    conversation: Conversation
