"""A memory's priority, from its age and use. It only nudges the ranking and the profile, so nothing important fades."""

from datetime import datetime, timedelta
from enum import IntEnum

from memory.records import Memory, Turn


class Priority(IntEnum):
    LOW = 0
    MEDIUM = 1
    HIGH = 2


def priority(memory: Memory, now: datetime) -> Priority:
    age = now - memory.at
    if isinstance(memory, Turn) and memory.summarised:
        return Priority.LOW
    if memory.uses > 10 and age < timedelta(days=7):
        return Priority.HIGH
    return Priority.MEDIUM if memory.uses > 5 or age < timedelta(days=30) else Priority.LOW
