"""What is read from a file of memories, whatever its format."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

from memory.records import FactKind

_Share = Annotated[float, Field(ge=0, le=1)]
_Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Imported(BaseModel):
    """All that a file may say of a fact. An owner, a place or an audience in it is ignored."""

    text: str
    at: _Moment | None = None
    kind: FactKind | None = None
    topic: str = ""
    importance: _Share | None = None
    starts: date | None = None
    ends: date | None = None
    replaced_at: str | None = None
    user_id: str = ""  # Whose it was in the product that it comes from.


class Skipped(NamedTuple):
    text: str
    reason: str


@dataclass
class Reading:
    facts: list[Imported] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # A lone line above or below a list, which is a title or a farewell unless it tells something.
    doubtful: list[Imported] = field(default_factory=list)
