"""Works out who will read an answer. `memory.audience` says what they may hear."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from bot.events import Platform
from bot.request import Request
from memory.audience import Audience
from memory.records import Access, Place
from memory.store import places
from memory.store.database import Database


def private_audience(request: Request) -> Audience:
    """Return the audience of an answer that only the person will see."""
    era = request.state.era
    if request.place.access is Access.UNKNOWN and request.state.access is not Access.EXTERNAL:
        era += 1  # After a failed lookup, assume that the place has only just turned external.
    return Audience(request.person, request.place, era, private=True)


async def public_audience(
    database: Database, platforms: Mapping[str, Platform], request: Request
) -> Audience:
    """Return the audience of an answer that everyone in the place will see, or of an /ask."""

    async def is_still_open(source: Place) -> bool:
        # The platform is asked, because the channel may have closed while the bot was not looking.
        platform = platforms.get(source.platform)
        access = await platform.access_of(source) if platform else source.access
        if access not in (Access.OPEN, Access.UNKNOWN):
            await places.record_change(database, replace(source, access=access))
        return access is Access.OPEN

    if request.asked_in:
        return private_audience(request.asked_in)
    audience = replace(private_audience(request), private=False)
    if audience.alone or audience.has_outsiders:
        return audience
    sources = await places.open_sources(database, request.person, request.place)
    others = [source for source in sources if source.channel != request.place.channel]
    is_open = await asyncio.gather(*map(is_still_open, others))
    still_open = frozenset(place.channel_key for place, yes in zip(others, is_open, strict=True) if yes)
    return replace(audience, still_open=still_open)
