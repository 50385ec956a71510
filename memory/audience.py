"""The one rule for who may hear what.

`Audience.may_hear` judges a row. The index cannot run it, so the same rule is also stated as keys:
a memory may be heard exactly when `keys_of(memory)` and `Audience.keys` have one in common.
Blocks and `local_only` only take away, and are applied to the rows alone.
"""

from dataclasses import dataclass
from typing import Self

from memory.records import (
    Access,
    ChannelKey,
    Fact,
    FactKind,
    Memory,
    Note,
    Person,
    PersonKey,
    Place,
    Reach,
    SpaceKey,
    Turn,
)


@dataclass(frozen=True)
class Audience:
    """Those who will read an answer to `person` in `place`."""

    person: Person
    place: Place
    era: int = 0  # How often the place has turned external.
    still_open: frozenset[ChannelKey] = frozenset()  # Channels of this space that are known to be open now.
    sharing: frozenset[ChannelKey] = (
        frozenset()
    )  # Open channels in share mode, of spaces that they all belong to.
    noting: frozenset[ChannelKey] = frozenset()  # Likewise, open channels with notes for their whole space.
    blocked: frozenset[tuple[SpaceKey | None, str]] = (
        frozenset()
    )  # People's ids, in one space or, with None, in all.
    local_only: bool = False  # The space keeps out facts from outside it, and members' instructions.
    private: bool = False  # Only the person will read it, although they asked in a shared place.

    @classmethod
    def where_said(cls, memory: Memory, person: PersonKey) -> Self:
        """Return the audience that a memory had when it was said, for work in the background."""
        return cls(Person.from_key(person), Place.of(memory), memory.era)

    @property
    def alone(self) -> bool:
        return self.private or self.place.is_direct

    @property
    def has_outsiders(self) -> bool:
        return self.place.access in (Access.EXTERNAL, Access.UNKNOWN)

    def may_hear(self, memory: Memory) -> bool:
        """Return whether the memory may be shown to this audience, or to a model that answers it."""
        if (self.blocked and self._is_blocked(memory)) or (self.local_only and self._is_kept_out(memory)):
            return False
        if not isinstance(memory, Fact) and self._was_said_here(memory):
            return True
        if _is_for_space(memory) and memory.channel in (
            self.noting if isinstance(memory, Note) else self.sharing
        ):
            return True
        if memory.owner != self.person.key:
            return self.alone and memory.channel == Place.direct(self.person).channel_key
        if self.alone or memory.reach is Reach.EVERYWHERE:
            return True
        if memory.reach is Reach.DIRECT:
            return False
        return self._was_said_here(memory) or (
            _may_leave(memory) and memory.channel in self.still_open and not self.has_outsiders
        )

    def _is_blocked(self, memory: Memory) -> bool:
        """Return whether it has the words of someone else who is blocked there, or answers them."""
        keys = (memory.owner, getattr(memory, "answers", None), getattr(memory, "saved_by", None))
        if self.person.key in keys:
            return False
        people = {*(Person.from_key(key).id for key in keys if key), *(memory.voices or "").split()} - {
            self.person.id
        }
        return any((space, one) in self.blocked for one in people for space in (memory.space, None))

    def _is_kept_out(self, memory: Memory) -> bool:
        if self.alone or not isinstance(memory, Fact):
            return False
        from_outside = memory.space != self.place.space_key or memory.access is Access.DIRECT
        return from_outside or memory.category is FactKind.INSTRUCTION

    def _was_said_here(self, memory: Memory) -> bool:
        return memory.channel == self.place.channel_key and (not self.has_outsiders or memory.era == self.era)

    @property
    def keys(self) -> list[str]:
        """Return the index keys of the memories that this audience may hear."""
        owner = self.person.key
        here = f"{self.place.channel_key} {self.era}" if self.has_outsiders else self.place.channel_key
        from_space = [
            *(f"shared {c}" for c in sorted(self.sharing)),
            *(f"noted {c}" for c in sorted(self.noting)),
        ]
        if self.alone:
            own = {f"said {here}", f"said {Place.direct(self.person).channel_key}", f"owned {owner}"}
            return [*sorted(own), *from_space]
        sources = [] if self.has_outsiders else sorted(self.still_open)
        return [
            f"said {here}",
            f"saved {owner} {here}",
            f"everywhere {owner}",
            *(f"leaves {owner} {channel}" for channel in sources),
            *from_space,
        ]


def keys_of(memory: Memory) -> list[str]:
    """Return the keys under which a memory is indexed."""
    keys = [f"owned {memory.owner}"] if memory.owner else []
    places = (memory.channel, f"{memory.channel} {memory.era}")
    if not isinstance(memory, Fact):
        keys += [f"said {place}" for place in places]
    elif memory.reach is Reach.EVERYWHERE:
        keys.append(f"everywhere {memory.owner}")
    elif memory.reach is not Reach.DIRECT:
        keys += [f"saved {memory.owner} {place}" for place in places]
    if _may_leave(memory):
        keys.append(f"leaves {memory.owner} {memory.channel}")
    if _is_for_space(memory):
        keys.append(f"{'noted' if isinstance(memory, Note) else 'shared'} {memory.channel}")
    return keys


def _is_for_space(memory: Memory) -> bool:
    return isinstance(memory, Turn | Note) and memory.reach is Reach.SPACE and memory.access is Access.OPEN


def _may_leave(memory: Memory) -> bool:
    """Return whether these are a person's own words that the whole space could read when they were said."""
    return (
        isinstance(memory, Fact | Turn)
        and memory.owner is not None
        and memory.access is Access.OPEN
        and memory.reach in (Reach.USUAL, Reach.SPACE)
        # History does not tell whether its channel was open then.
        and not (isinstance(memory, Turn) and memory.backfilled)
    )
