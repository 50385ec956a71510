"""Questions whose evidence is known: read from a file, or generated."""

import random
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from benchmarks.population import ASIDES, CITIES, DEEDS, NAMES, RELATIONS, START, THINGS

Fields = dict[str, Any]  # Of a line for `confidant chat --json`.


class Question(BaseModel):
    query: str
    evidence: set[str] = Field(min_length=1)
    at: datetime | None = None
    after: str | None = None  # Makes it a follow-up: both are sent as messages, and the reply is scored.


class Case(BaseModel):
    name: str = ""
    asker: Fields
    setup: list[Fields]
    questions: list[Question] = Field(min_length=1)


def load(path: Path) -> list[Case]:
    return TypeAdapter(list[Case]).validate_json(path.read_bytes())


def generate(size: int = 20, seed: int = 0) -> list[Case]:
    """Return one case for each kind of question, with `size` questions each (at most one per thing)."""
    chance = random.Random(seed)
    kinds = (_plain, _relative_dates, _near_duplicates, _follow_ups)
    return [kind(chance, chance.sample(THINGS, size)) for kind in kinds]


def _case(name: str, said: dict[str, tuple[str, str, datetime]], questions: list[Question]) -> Case:
    """Build a case from `said`: the speaker, text and time of each message in a channel, by id."""
    place = {"channel": "general", "access": "open"}
    setup: list[Fields] = [{**place, "admin": True, "text": "/confidant channel listen"}]
    setup += [
        {**place, "id": key, "user": speaker, "text": text, "at": at.isoformat(), "addressed": False}
        for key, (speaker, text, at) in sorted(said.items(), key=lambda item: item[1][2])
    ]
    return Case(name=name, asker={**place, "user": NAMES[0]}, setup=setup, questions=questions)


def _some_time(chance: random.Random) -> datetime:
    return START + timedelta(days=chance.randrange(60), minutes=chance.randrange(240))


def _plain(chance: random.Random, things: list[str]) -> Case:
    """Build a case in which the speaker, the deed and the thing must all match."""
    said = {
        f"{name} {deed} {thing}": (
            name,
            f"I {deed} the {thing} in {chance.choice(CITIES)}. {chance.choice(ASIDES)}",
            _some_time(chance),
        )
        for name, deed, thing in product(NAMES[:4], DEEDS, things)
    }
    asked = [(chance.choice(NAMES[:4]), chance.choice(list(DEEDS)), thing) for thing in things]
    questions = [
        Question(query=f"Where did {name} {DEEDS[deed]} the {thing}?", evidence={f"{name} {deed} {thing}"})
        for name, deed, thing in asked
    ]
    return _case("plain", said, questions)


def _relative_dates(chance: random.Random, things: list[str]) -> Case:
    """Build a case with a purchase every week, which only the date tells apart."""
    said = {
        str(week): (
            NAMES[0],
            f"I bought a {thing} in {chance.choice(CITIES)}.",
            START + timedelta(weeks=week),
        )
        for week, thing in enumerate(things * 3)
    }
    phrases = {"yesterday": 1, "last week": 7, "two weeks ago": 14, "3 days ago": 3, "a month ago": 30}
    questions = []
    for key in chance.sample(list(said), len(things)):
        phrase, days = chance.choice(list(phrases.items()))
        at = said[key][2] + timedelta(days=days)
        questions.append(Question(query=f"What did I buy {phrase}?", evidence={key}, at=at))
    return _case("relative dates", said, questions)


def _near_duplicates(chance: random.Random, things: list[str]) -> Case:
    """Build a case in which one thing is said a dozen times, and the evidence once."""
    said, questions = {}, []
    for thing in things:
        for copy in range(12):
            text = f"My {thing} is {chance.choice(['broken', 'broken again', 'still broken'])}"
            said[f"{thing} {copy}"] = (NAMES[0], text + chance.choice(".!"), _some_time(chance))
        said[thing] = (NAMES[0], f"My {chance.choice(RELATIONS)} dropped the {thing}.", _some_time(chance))
        questions.append(Question(query=f"Why is my {thing} broken?", evidence={thing}))
    return _case("near-duplicates", said, questions)


def _follow_ups(chance: random.Random, things: list[str]) -> Case:
    said, questions = {}, []
    for number, thing in enumerate(things):
        said[thing] = (NAMES[0], f"I sold the {thing} in {chance.choice(CITIES)}.", _some_time(chance))
        query = chance.choice(["And when was that?", "Where was that?", "So where is it?"])
        at = START + timedelta(days=100 + number)
        questions.append(Question(after=f"Did I sell the {thing}?", query=query, evidence={thing}, at=at))
    return _case("follow-ups", said, questions)
