"""Storing what an admin chose, always together with its audit entry."""

import re

from bot.request import RefusalError, Request
from memory.store import audit, places, spaces
from memory.store.database import Transaction

_MENTION = re.compile(r"<(?:@[!&]?|#|!subteam\^)(\w+)(?:\|[^>]*)?>|[@#]?([\w.-]{1,100})")


def id_in(mention: str) -> str:
    if not (found := _MENTION.fullmatch(mention.strip())):
        raise RefusalError("Name one person, role or channel, by a mention or by its id.")
    return found[1] or found[2]


async def note(transaction: Transaction, request: Request, change: str) -> None:
    await audit.add(transaction, request.place.space_key, f"{request.speaker} ({request.person.id})", change)


async def for_space(request: Request, change: str, **choices: object) -> None:
    async with request.database.write() as transaction:
        await spaces.choose(transaction, request.place.space_key, **choices)
        await note(transaction, request, change)


async def for_channel(request: Request, change: str, **choices: object) -> None:
    async with request.database.write() as transaction:
        await places.choose(transaction, request.place, **choices)
        await note(transaction, request, f"{change} in channel {request.place.name or request.place.channel}")
