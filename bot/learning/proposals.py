"""Facts as a model proposes them, in the background or through its tool."""

import json
import re
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from memory.records import FactKind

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
    """A fact that a model proposes. Only its text and its quote must be valid."""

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
    """Return the proposals in an answer, or None for junk, which is not the same as nothing to learn."""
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
