"""The menu on a message, and suggestions while a command is typed."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from bot.commands import remember, why
from bot.events import Reply, Shortcut
from bot.policy import admission, consent
from bot.request import RefusalError, Request
from bot.text.redaction import clean
from bot.text.wording import one_line
from memory.records import Person
from memory.store import facts, turns
from memory.store.database import Sql
from memory.words import fold

SUGGESTIONS = 25  # Discord's limit, as is 100 characters each.


class ShortcutSpec(NamedTuple):
    label: str
    description: str
    run: Callable[[Request, Shortcut], Awaitable[Reply]]


async def _remember_this(request: Request, shortcut: Shortcut) -> Reply:
    if shortcut.author != request.person:
        raise RefusalError("I can remember only your own messages this way.")
    if not (text := clean(shortcut.text)):
        raise RefusalError("That message has no text to remember.")
    if refusal := await admission.refusal(request):
        raise RefusalError(refusal)
    turned = request.standing.turned_external_at
    # Words from before outsiders could read the channel are not theirs to hear.
    too_old = turned is not None and shortcut.said_at < turned
    return await consent.with_notice(
        request, await remember.remember(request, text, link=shortcut.link, dms_only=too_old)
    )


async def _why_this(request: Request, shortcut: Shortcut) -> Reply:
    reply = await turns.by_message_id(request.database, request.place.channel_key, shortcut.message_id)
    if reply is None or reply.owner:
        raise RefusalError("That is not an answer of mine that I still have.")
    return await why.show_receipt(request, (reply.id, 1))


SHORTCUTS = {
    "remember": ShortcutSpec("Remember this", "Save your own message as a fact", _remember_this),
    "why": ShortcutSpec("Why this answer?", "See the memories behind an answer to you", _why_this),
}


async def suggestions(sql: Sql, person: Person, command: str, typed: str) -> list[tuple[str, str]]:
    wanted = fold(clean(typed)).split()
    found = []
    for fact in reversed(await facts.current(sql, person.key)):
        text = fold(f"{fact.number} {fact.text}")
        if all(word in text for word in wanted):
            words = " ".join(fact.text.split())[:100]
            # A fact that is just "all" must not turn into /forget all.
            value = (
                str(fact.number)
                if command == "memory edit"
                else f"{words} {words}"
                if len(words) < 12
                else words
            )
            found.append((one_line(f"{fact.number}. {fact.text}", 100), value))
            if len(found) == SUGGESTIONS:
                break
    return found
