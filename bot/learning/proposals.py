"""Facts as a model proposes them, in the background or through its tool, and which of them are believed."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from bot.learning import evidence, sensitive
from bot.learning.statements import Statement, classify
from bot.services import Services
from bot.text.redaction import clean
from bot.text.wording import one_line
from memory.records import Fact, FactKind, Turn, split_key
from memory.store import facts
from memory.words import words_of

MOST_PER_CALL = 40
_OPENING = re.compile(r'\{\s*"facts"|\[\s*\{')

FACT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "quote": {"type": "string", "description": "The person's exact words."},
        "text": {"type": "string", "description": "The fact, in the quote's language."},
        "kind": {"type": "string", "enum": list(FactKind)},
        "topic": {"type": "string"},
        "importance": {"type": "number"},
        "confidence": {"type": "number"},
        "sensitive": {"type": "boolean"},
        "replaces": {
            "type": "string",
            "description": "The text of a known fact that is now untrue, or empty.",
        },
    },
    "additionalProperties": False,
}
FACTS_SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {"type": "array", "items": {**FACT_SCHEMA, "required": list(FACT_SCHEMA["properties"])}}
    },
    "required": ["facts"],
    "additionalProperties": False,
}


class Proposal(BaseModel):
    """Strict about the text and the quote, and forgiving about the rest."""

    text: str
    quote: str
    kind: FactKind = FactKind.PREFERENCE
    topic: str = ""
    importance: float = 0.5
    confidence: float = 0.8
    sensitive: bool = False
    replaces: str = ""

    @field_validator("kind", "topic", "importance", "confidence", "sensitive", "replaces", mode="wrap")
    @classmethod
    def _or_default(cls, value: Any, validate: Any, about: Any) -> Any:
        try:
            return validate(value.lower() if isinstance(value, str) else value)
        except ValidationError:
            return cls.model_fields[about.field_name].default


def parse(answer: str) -> list[Proposal] | None:
    """None for junk, which is not the same as nothing to learn. Prose may surround the JSON."""
    opening = _OPENING.search(answer)
    try:
        document = json.JSONDecoder().raw_decode(answer, opening.start() if opening else 0)[0]
    except (ValueError, RecursionError):
        return None
    entries = document.get("facts") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        return None
    proposals = [proposal for entry in entries[:MOST_PER_CALL] if (proposal := from_json(json.dumps(entry)))]
    return proposals if proposals or not entries else None


def from_json(text: str) -> Proposal | None:
    try:
        return Proposal.model_validate_json(text)
    except ValidationError:
        return None


async def believed(
    services: Services, proposal: Proposal, turns: Sequence[Turn], shown: Sequence[Fact]
) -> tuple[Turn, Statement] | None:
    text, quote = clean(proposal.text), clean(proposal.quote)
    turn = evidence.source_of(quote, turns)
    if not (turn and 0 < len(text) <= facts.MAX_CHARACTERS and proposal.confidence >= 0.3):
        return None
    if proposal.sensitive and not sensitive.allowed(services.settings, split_key(turn.space)[0]):
        return None
    text = evidence.dated(text, quote, turn, services.settings.timezone)
    if not await evidence.supports(turn, quote, text, services.embedder):
        return None
    # A model may not think much of an allergy or a name, but the profile must.
    _, at_least = classify(quote) or (None, 0)
    outdated = (
        fact.id for fact in shown if proposal.replaces and words_of(fact.text) == words_of(proposal.replaces)
    )
    return turn, Statement(
        text=text,
        quote=quote,
        kind=proposal.kind,
        topic=one_line(clean(proposal.topic), 40),
        importance=at_least if at_least >= 0.9 else min(max(0, proposal.importance), 0.9),
        confidence=min(proposal.confidence, 1),
        replaces=next(outdated, None),
    )
