"""The one ranking, for facts, turns and summaries: a weighted sum of small signals."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memory.index.protocol import Hit
from memory.index.traits import Traits
from memory.recall.question import Question
from memory.records import SLOT_BITS


class Candidate(NamedTuple):
    id: int
    traits: Traits


class Evidence:
    """What the index found for one question. Every score in it is between 0 and 1."""

    def __init__(
        self, question: Question, people: set[int], by_meaning: Sequence[Hit], by_words: Sequence[Hit]
    ) -> None:
        self.question = question
        self.people = people
        self.cosines = _best_pieces(by_meaning)
        # Even unrelated texts have a cosine well above nothing, so most of the lowest is taken off.
        self.meaning = _scaled(by_meaning, floor=0.7 * max(0, min(self.cosines.values(), default=0)))
        self.words = _scaled(by_words, floor=0)
        self.hits = {hit.memory_id: hit.traits for hit in (*by_meaning, *by_words)}
        self.match = {one: (self.meaning.get(one, 0) + self.words.get(one, 0)) / 2 for one in self.hits}
        self.slots: dict[int, float] = {}
        self.asking: dict[int, int] = {}
        self.sittings: dict[int, float] = {}
        for one, traits in self.hits.items():
            if traits.slot is not None and not traits.secondhand:
                self.slots[traits.slot] = self.match[one]
                sitting = traits.slot >> SLOT_BITS
                self.sittings[sitting] = max(self.match[one], self.sittings.get(sitting, 0))
                if traits.asks:
                    self.asking[traits.slot] = one


def _best_pieces(hits: Sequence[Hit]) -> dict[int, float]:
    return {hit.memory_id: hit.score for hit in sorted(hits, key=lambda hit: hit.score)}


def _scaled(hits: Sequence[Hit], floor: float) -> dict[int, float]:
    """Against the best firsthand hit: an earlier copy of the question would dwarf everything else."""
    best = max((hit.score for hit in hits if not hit.traits.secondhand), default=0)
    span = max((best or max((hit.score for hit in hits), default=0)) - floor, 1e-6)
    return {one: min(1, max(0, (score - floor) / span)) for one, score in _best_pieces(hits).items()}


def meaning(candidate: Candidate, evidence: Evidence) -> float:
    return evidence.meaning.get(candidate.id, 0)


def words(candidate: Candidate, evidence: Evidence) -> float:
    return evidence.words.get(candidate.id, 0)


def answers_a_match(candidate: Candidate, evidence: Evidence) -> float:
    """An answer seldom repeats the words of the question that someone else just asked."""
    slot, speaker = candidate.traits.slot, candidate.traits.speaker
    asked = slot is not None and evidence.asking.get(slot - 1)
    return evidence.match[asked] if asked and speaker and evidence.hits[asked].speaker != speaker else 0


def neighbours(candidate: Candidate, evidence: Evidence) -> float:
    slot, at = candidate.traits.slot, evidence.slots.get
    return 0 if slot is None else at(slot - 2, 0) + at(slot - 1, 0) + at(slot + 1, 0) + at(slot + 2, 0)


def sitting(candidate: Candidate, evidence: Evidence) -> float:
    """The best match in the same stretch of conversation. A fact or a summary is a stretch of its own."""
    slot, own = candidate.traits.slot, evidence.match.get(candidate.id, 0)
    return own if slot is None else max(own, evidence.sittings.get(slot >> SLOT_BITS, 0))


def speaker_named(candidate: Candidate, evidence: Evidence) -> float:
    return not evidence.people.isdisjoint(candidate.traits.speaker)


def in_period(candidate: Candidate, evidence: Evidence) -> float:
    period, zone = evidence.question.period, evidence.question.at.tzinfo
    return period is not None and period.covers(datetime.fromtimestamp(candidate.traits.at, zone).date())


def tells_when(candidate: Candidate, evidence: Evidence) -> float:
    return evidence.question.asks_when and candidate.traits.tells_when


def length(candidate: Candidate, _: Evidence) -> float:
    """Short messages match easily and say little. A fact is short on purpose."""
    shortest = 80 if candidate.traits.is_fact else 20
    return math.log(min(max(candidate.traits.length, shortest), 400) / 100)


def opens_a_sitting(candidate: Candidate, _: Evidence) -> float:
    """People begin with their news."""
    return (candidate.traits.slot or 0) % (1 << SLOT_BITS) == 0


def secondhand(candidate: Candidate, _: Evidence) -> float:
    return candidate.traits.secondhand


Signal = Callable[[Candidate, Evidence], float]

WEIGHTS: Mapping[Signal, float] = {
    meaning: 2.2,
    words: 2.0,
    answers_a_match: 2.2,
    neighbours: 0.5,
    sitting: 2.8,
    speaker_named: 2.5,
    in_period: 3.0,
    tells_when: 1.5,
    length: 0.7,
    opens_a_sitting: 1.0,
    secondhand: -2.0,
}


def ranked(candidates: Iterable[Candidate], evidence: Evidence) -> list[Candidate]:
    """Best first, and of two that are equal the newer."""
    weights = WEIGHTS.items()

    def score(candidate: Candidate) -> tuple[float, int]:
        total = 0.0
        for signal, weight in weights:
            total += weight * signal(candidate, evidence)
        return total, candidate.id

    return sorted(candidates, key=score, reverse=True)
