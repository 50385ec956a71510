"""The menu on a message, and suggestions while a command is typed."""

from typing import NamedTuple

from bot.commands import notes, remember, why
from bot.commands.spec import Handler
from bot.errors import RefusalError
from bot.events import Reply, Shortcut
from bot.policy import consent
from bot.replies.actions import ReceiptPage
from bot.request import Request
from bot.services import Services
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.kinds import turns
from memory.recall.reader import Reader

SUGGESTIONS = 25  # Discord's limit, as is 100 characters each.
TYPED_CHARACTERS = 200  # Each word becomes a condition in SQL.


class ShortcutSpec(NamedTuple):
    label: str  # These two in English, marked for the translators.
    description: str
    run: Handler[Shortcut]


async def _remember_this(services: Services, request: Request, shortcut: Shortcut) -> Reply:
    if shortcut.author != request.person:
        raise RefusalError(tr("I can remember only your own messages this way."))
    if not (text := clean(shortcut.text)):
        raise RefusalError(tr("That message has no text to remember."))
    await services.admission.admit(request)
    turned = request.state.turned_external_at
    # Words from before outsiders could read the channel are not theirs to hear.
    too_old = turned is not None and shortcut.said_at < turned
    reply = await remember.remember(services, request, text, link=shortcut.link, dms_only=too_old)
    return await consent.with_notice(services.database, services.settings, request, reply)


async def _why_this(services: Services, request: Request, shortcut: Shortcut) -> Reply:
    reply = await turns.header(services.database, request.place, shortcut.message_id)
    if reply is None or reply.owner:
        raise RefusalError(tr("That is not an answer of mine that I still have."))
    return await why.show_receipt(services, request, ReceiptPage(reply.id, 1))


SHORTCUTS = {
    "remember": ShortcutSpec(N_("Remember this"), N_("Save your own message as a fact"), _remember_this),
    "note": ShortcutSpec(
        N_("Save as a note"), N_("Save this message as a note for the channel"), notes.from_message
    ),
    "why": ShortcutSpec(N_("Why this answer?"), N_("See the memories behind an answer to you"), _why_this),
}


async def suggestions(reader: Reader, command: str, typed: str) -> list[tuple[str, str]]:
    """Return a label and a value for each of the person's facts that holds what they have typed."""
    found = []
    for fact in await reader.facts_containing(clean(typed)[:TYPED_CHARACTERS], SUGGESTIONS):
        words = " ".join(fact.text.split())
        if len(words) > 100:  # Half a word would match nothing.
            words = words[:101].rpartition(" ")[0] or words[:100]
        # A fact that is just "all" must not turn into /forget all.
        words = f"{words} {words}" if len(words) < 12 else words
        value = str(fact.number) if command == "memory edit" else words
        found.append((one_line(f"{fact.number}. {fact.text}", 100), value))
    return found
