"""Which language a person or a space is spoken to in, outside a request. `load_request` decides it for one."""

from bot.events import Platform
from bot.text.translation import first_spoken
from memory.records import Person, Place
from memory.store import people, spaces
from memory.store.database import Sql


async def of_person(sql: Sql, person: Person, locale: str | None = None, *, default: str) -> str:
    """Return the language that the person chose, or else that of their platform's locale."""
    stored = await people.find(sql, person.key)
    chosen, last_stated = (stored.chosen_language, stored.locale) if stored else (None, None)
    return first_spoken(chosen, locale or last_stated, default=default)


async def of_space(sql: Sql, platform: Platform, place: Place, *, default: str) -> str:
    """Return the language of public announcements: an admin's choice, or else the platform's."""
    chosen = await spaces.language(sql, place.space_key)
    return first_spoken(chosen or await platform.locale_of(place), default=default)
