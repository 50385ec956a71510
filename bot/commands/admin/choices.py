"""Storing what an admin chose, always together with its audit entry."""

import re

from bot.errors import RefusalError
from bot.request import Request
from bot.text.translation import tr
from memory.store import places, spaces
from memory.store.audit import AuditEntry
from memory.store.database import Database

_MENTION = re.compile(r"<(?:@[!&]?|#|!subteam\^)(\w+)(?:\|[^>]*)?>|[@#]?([\w.-]{1,100})")


def id_in(mention: str) -> str:
    if not (found := _MENTION.fullmatch(mention.strip())):
        raise RefusalError(tr("Name one person, role or channel, by a mention or by its id."))
    return found[1] or found[2]


def audit_entry(request: Request, change: str) -> AuditEntry:
    return AuditEntry(request.place.space_key, f"{request.speaker} ({request.person.id})", change)


async def for_space(database: Database, request: Request, change: str, **choices: object) -> None:
    await spaces.configure(database, audit_entry(request, change), **choices)


async def for_channel(database: Database, request: Request, change: str, **choices: object) -> None:
    entry = audit_entry(request, f"{change} in channel {request.place.name or request.place.channel}")
    await places.configure(database, request.place, entry, **choices)
