"""How two facts relate: what code can tell by itself, and what it asks of a `Comparer`."""

from enum import Enum, auto
from typing import Protocol

from memory.index.documents import stems
from memory.records import Fact
from memory.store.tellings import Telling
from memory.words import fold


class Relation(Enum):
    """How a new fact bears on an older one."""

    REPEATS = auto()
    CONTRADICTS = auto()
    RIVALS = auto()  # Another value for something of which a person has one.
    UNSURE = auto()


class Comparer(Protocol):
    """Judges what facts mean, which is the bot's business."""

    def subject_of(self, fact: Fact) -> str:
        """Return a key that is shared by the facts that this one could repeat or contradict."""

    def relation(self, new: Fact, old: Fact) -> Relation: ...


def normalised(fact: Fact) -> str:
    """Return a fact's text without its case, accents, extra spaces or final full stop."""
    return " ".join(fold(fact.text).split()).rstrip(".")


def same_days(new: Fact, old: Fact) -> bool:
    """Return whether the new fact has no dates, or those of the old one."""
    return not (new.starts or new.ends) or (new.starts, new.ends) == (old.starts, old.ends)


def same_audience(one: Fact, other: Fact) -> bool:
    return (one.channel, one.era, one.access) == (other.channel, other.era, other.access)


def same_words(one: Fact, other: Fact | Telling) -> bool:
    """Return whether two facts from one message are the same. One quote can also hold two facts."""
    new, old = fold(one.quote or one.text), fold(other.quote or other.text or "")
    shared = stems(new) & stems(old)
    ours, theirs = stems(one.text) & shared, stems(other.text or "") & shared
    return (new in old or old in new) and (ours <= theirs or theirs <= ours)
