"""JSON schemas in the plain form that every provider takes."""

from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "description", "enum", "items")


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return a flat model's schema, without the titles and defaults that some providers refuse."""
    schema = model.model_json_schema()
    properties = {
        name: {key: field[key] for key in _KEPT if key in field}
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}
