"""One event, with all that is needed to answer it."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any, Self

from bot.events import Event, Press
from bot.llm import prompts
from bot.policy.budget import Payer
from bot.services import Services
from bot.text.redaction import clean
from memory.audience import Audience
from memory.records import Access, Person, Place, Role, Turn
from memory.store import event_state, places
from memory.store.database import Database
from memory.store.event_state import Standing


class RefusalError(Exception):
    """A request that cannot be met. The message is for the person, and says what to do."""


@dataclass(frozen=True)
class Request:
    services: Services
    event: Event
    standing: Standing
    in_panel: bool = False
    asked_in: str | None = None  # The space that pays for an /ask, which is otherwise a DM.

    @classmethod
    async def open(cls, services: Services, event: Event) -> Self:
        return cls(
            services, event, await event_state.observe(services.database, event.person, event.place, event.id)
        )

    @property
    def person(self) -> Person:
        return self.event.person

    @property
    def place(self) -> Place:
        return self.event.place

    @property
    def speaker(self) -> str:
        return clean(self.person.name) or self.person.id

    @property
    def payer(self) -> Payer:
        return Payer(self.person.key, self.asked_in or self.place.space_key)

    @property
    def persona(self) -> str:
        return self.standing.persona or self.services.settings.persona or prompts.PERSONA

    @property
    def typed(self) -> str:
        """What was typed into a form."""
        return clean(self.event.text) if isinstance(self.event, Press) else ""

    @property
    def database(self) -> Database:
        return self.services.database

    @property
    def remembering(self) -> bool:
        chosen = self.standing.remembering
        return not self.services.settings.opt_in if chosen is None else chosen

    def to_do(self, role: Role) -> dict[str, Any]:
        """The fields that queue a turn's background work."""
        learns = role is Role.ADDRESSED and self.services.settings.learns_in_background
        summarised = role is not Role.CONTEXT and role is not Role.LISTING and self.services.learning_model
        return {"to_learn": True if learns else None, "to_summarise": True if summarised else None}

    def is_current(self, turn: Turn) -> bool:
        """Whether it was said since the person last began afresh here."""
        return (turn.first_id or turn.id) > self.standing.fresh_since

    def require_remembering(self) -> None:
        if not self.remembering:
            raise RefusalError("Your memory is off, so I keep nothing new. /memory resume turns it on.")

    def require_admin(self) -> None:
        if not self.event.admin:
            raise RefusalError(
                "Only an admin can do that: Manage Server on Discord, an admin or owner on Slack."
            )
        if self.place.is_direct:
            raise RefusalError("Use that command in a channel of the server or workspace that it is for.")

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that every memory made here and now shares."""
        return {
            "at": self.event.at,
            "space": self.place.space_key,
            "channel": self.place.channel_key,
            "conversation": self.place.conversation_key,
            "access": Access.EXTERNAL if self.place.access is Access.UNKNOWN else self.place.access,
            "era": self.standing.era,
        }

    @property
    def private_audience(self) -> Audience:
        """For an answer that only the person will see."""
        # After a failed lookup, assume that the place has only just turned external.
        just_turned = self.place.access is Access.UNKNOWN and self.standing.access is not Access.EXTERNAL
        return Audience(self.person, self.place, self.standing.era + just_turned, private=True)

    async def audience(self) -> Audience:
        """For an answer that everyone in the place will see."""
        audience = replace(self.private_audience, private=False)
        if audience.alone or audience.has_outsiders:
            return audience
        sources = await places.open_sources(self.database, self.person, self.place)
        others = [source for source in sources if source.channel != self.place.channel]
        is_open = await asyncio.gather(*map(self._is_still_open, others))
        return replace(
            audience,
            still_open=frozenset(p.channel_key for p, yes in zip(others, is_open, strict=True) if yes),
        )

    async def _is_still_open(self, source: Place) -> bool:
        """Asks the platform, because the channel may have closed while the bot was not looking."""
        platform = self.services.platforms.get(source.platform)
        access = await platform.access_of(source) if platform else source.access
        if access not in (Access.OPEN, Access.UNKNOWN):
            async with self.database.write() as transaction:
                await places.record(transaction, replace(source, access=access))
        return access is Access.OPEN
