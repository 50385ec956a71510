"""What the bot says, once, on joining a server or a channel."""

from bot.events import Platform
from bot.text.translation import N_, tr
from memory.records import CONTEXT_MESSAGES, Place
from memory.store import spaces
from memory.store.database import Database

INTRODUCTION = N_(
    "Hello, I'm Confidant. I remember what you say to me, and use it only where it could already be heard. "
    "Of a channel's other messages I keep the last {most}, for a day, unless an admin announces more. "
    "/memory pause stops me keeping anything from you, and /forget erases.\n"
    "Three things to try:\n"
    "• Mention me with a question, or send me a DM.\n"
    "• /remember I am vegetarian\n"
    "• /memory note We don't deploy on Fridays"
)


async def introduce(database: Database, platform: Platform, place: Place, *, to_space: bool) -> None:
    """Post the introduction in a channel, unless that channel, or with `to_space` its space, has had it."""
    where = (place.space_key, "" if to_space else place.channel_key)
    text = tr(INTRODUCTION, most=CONTEXT_MESSAGES)
    if await spaces.add_introduction(database, *where) and not await platform.announce(place, text):
        await spaces.remove_introduction(database, *where)
