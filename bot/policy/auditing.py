"""Storing what an admin chose, always together with its audit entry."""

from bot.request import Request
from memory.store import audit, places, spaces
from memory.store.audit import AuditEntry


def entry(request: Request, change: str) -> AuditEntry:
    return AuditEntry(request.place.space_key, f"{request.speaker} ({request.person.id})", change)


async def for_space(request: Request, change: str, **choices: object) -> None:
    await spaces.configure(request.database, entry(request, change), **choices)


async def for_channel(request: Request, change: str, **choices: object) -> None:
    in_channel = entry(request, f"{change} in channel {request.place.name or request.place.channel}")
    await places.configure(request.database, request.place, in_channel, **choices)


async def record(request: Request, change: str) -> None:
    await audit.record(request.database, entry(request, change))
