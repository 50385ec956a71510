from dataclasses import dataclass

from bot.policy.admission import Admission
from bot.policy.audiences import Audiences
from bot.settings import Settings
from memory.kinds.notes import Notes
from memory.lifecycle.edits import Edits
from memory.lifecycle.erasure import Erasure


@dataclass(frozen=True)
class Parts:
    settings: Settings
    notes: Notes
    erasure: Erasure
    edits: Edits
    admission: Admission
    audiences: Audiences
