"""Which language a person or a space is spoken to in, outside a request. `load_request` decides it for one."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.events import Platform
from bot.text.translation import first_spoken
from memory.records import Person, Place
from memory.store import people, spaces
from memory.store.database import Database


@dataclass(frozen=True)
class Languages:
    database: Database
    platforms: Mapping[str, Platform]
    default: str

    async def of_person(self, person: Person, locale: str | None = None) -> str:
        """Return the language that the person chose, or else that of their platform's locale."""
        stored = await people.find(self.database, person.key)
        chosen, last_stated = (stored.chosen_language, stored.locale) if stored else (None, None)
        return first_spoken(chosen, locale or last_stated, default=self.default)

    async def of_space(self, place: Place) -> str:
        """Return the language of public announcements: an admin's choice, or else the platform's."""
        chosen = await spaces.language(self.database, place.space_key)
        return first_spoken(
            chosen or await self.platforms[place.platform].locale_of(place), default=self.default
        )
