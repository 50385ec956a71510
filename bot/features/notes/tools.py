"""The model's save_note. A note holds the person's own words, which the model only points at."""

import re

from pydantic import BaseModel, Field

from bot.conversation.exchange import Exchange
from bot.conversation.reports import Mark, Report
from bot.conversation.tools import BadCallError, Toolbox
from bot.features.notes import commands
from bot.features.notes.parts import Parts
from bot.policy.consent import require_remembering
from bot.replies import lists
from bot.text.translation import tr
from memory.kinds import notes, turns
from memory.records import Note
from memory.words import WORD

_CLAUSE_BREAK = re.compile(r"[.!?:]\s+|[。！？：\n]")


class SaveNote(BaseModel):
    """Save a note for everyone in this channel, when the person asks you to note or keep something for the team.
    Not for facts about themselves."""

    text: str = Field(description="Copied word for word from their message")


def may_save(parts: Parts, exchange: Exchange) -> bool:
    return exchange.message is not None and not exchange.request.place.is_direct


async def save_note(parts: Parts, toolbox: Toolbox, call: SaveNote) -> Report:
    request = toolbox.exchange.request
    require_remembering(request)
    for turn in reversed(toolbox.context.unanswered):
        if text := _as_said(call.text, turn.text, whole_clauses=toolbox.may_be_steered):
            key = request.person.key
            note = Note(
                **turn.origin,
                text=text,
                owner=key,
                saved_by=key,
                speaker=turn.speaker,
                source=turn.source,
                link=turn.link,
            )
            note = await commands.store(parts, request, note)
            # It is about the team, and not about them.
            await turns.leave_unlearned(request.database, turn.id, text)
            line = tr("Saved as note {number}: {text}", number=note.id, text=lists.shown_text(note))
            is_new = note.source == turn.source
            return Report(Mark.DONE, line, undo=commands.REMOVE_NOTE.pressed(note.id) if is_new else None)
    raise BadCallError("the text must be copied word for word from their message")


def _as_said(text: str, message: str, *, whole_clauses: bool) -> str | None:
    """Return the stretch of a message that has a text's words. A steered model may not cut a "never" off it."""
    words = WORD.findall(text[: 2 * notes.MAX_CHARACTERS])
    pattern = r"[^\w\s:：]{0,3}(?<![a-z])" + r"\W*".join(map(re.escape, words)) + r"(?![a-z])[^\w\s,;]{0,3}"
    if not (words and (found := re.search(pattern, message, re.IGNORECASE))):
        return None
    if not whole_clauses:
        return found[0]
    breaks = list(_CLAUSE_BREAK.finditer(message))
    start = max((mark.end() for mark in breaks if mark.end() <= found.start()), default=0)
    end = min((mark.end() for mark in breaks if mark.end() >= found.end()), default=len(message))
    return message[start:end].strip()
