"""Implements `Platform` for the terminal. Announcements and reactions wait for the next reply."""

from collections.abc import Collection

from bot.events import Quoted
from memory.records import Access, Person, Place


class ConsolePlatform:
    def __init__(self) -> None:
        self._announcement: str | None = None
        self._learned_from: set[str] = set()

    async def access_of(self, place: Place) -> Access:
        return place.access

    async def fetch(self, place: Place, message_id: str) -> Quoted | None:
        return None

    async def announce(self, place: Place, text: str) -> bool:
        self._announcement = text
        return True

    async def react(self, person: Person, place: Place, message_id: str) -> None:
        self._learned_from.add(person.key)

    async def belongs(self, person: Person, spaces: Collection[str], roles: Collection[str]) -> bool:
        return False

    def take_announcement(self) -> str | None:
        text, self._announcement = self._announcement, None
        return text

    def take_learned(self, person: Person) -> bool:
        learned = person.key in self._learned_from
        self._learned_from.discard(person.key)
        return learned
