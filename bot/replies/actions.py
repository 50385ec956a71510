"""Every kind of button. Names and payloads are stored, so they must stay readable. `bot.commands` handles them."""

from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter

from bot.replies.buttons import Action
from bot.text.translation import N_
from memory.kinds.facts import Wording
from memory.records import ChannelKey, Mode, Reach, SpaceKey

LeftOut = tuple[int | str, ...]  # The ids of memories and of reminders.


class NewReach(NamedTuple):
    fact_id: int
    reach: Reach


class NoteReach(NamedTuple):
    note_id: int
    reach: Reach


class StartBackfill(NamedTuple):
    channel: ChannelKey
    since: datetime
    mode: Mode


class Purge(NamedTuple):
    channel: ChannelKey
    words: str


class Forget(NamedTuple):
    ids: list[int]
    words: str  # If given, they are matched again at the press.
    narrowly: bool
    left_out: LeftOut = ()


class PreviewPage(NamedTuple):
    ids: list[int]  # With those left out, so that the others keep their numbers.
    words: str
    left_out: LeftOut = ()
    page: int = 1


class MatchesPage(NamedTuple):
    ids: list[int]
    page: int


class UndoEdit(NamedTuple):
    fact_id: int
    before: Wording


class UndoPersona(NamedTuple):
    scope: str
    key: str  # Of the channel or the space.
    before: str | None


class ReceiptPage(NamedTuple):
    reply_id: int
    page: int


class AuditPage(NamedTuple):
    space: SpaceKey
    page: int


class PersonInSpace(NamedTuple):
    space: SpaceKey
    person_id: str


_NOTHING: TypeAdapter[None] = TypeAdapter(None)
_PAGE = _FACT_ID = _NOTE_ID = TypeAdapter(int)
_MEMORY_IDS = TypeAdapter(list[int])

CANCEL = Action("cancel", _NOTHING)
NOTICE = Action("notice", _NOTHING)
LIST_PAGE = Action("page", _PAGE)
MATCHES_PAGE = Action("matches", TypeAdapter(MatchesPage))
HISTORY_PAGE = Action("history", _PAGE)
WHY = Action("why", TypeAdapter(ReceiptPage))

SHOW_FACT = Action("fact", _FACT_ID)
OPEN_EDIT_FORM = Action("edit form", _FACT_ID, opens_form=True)
EDIT_FACT = Action("edit", _FACT_ID)
UNDO_EDIT = Action("undo edit", TypeAdapter(UndoEdit))
RESTORE = Action("restore", _FACT_ID)
SET_REACH = Action("reach", TypeAdapter(NewReach))

PREVIEW = Action("preview", _MEMORY_IDS)
PREVIEW_PAGE = Action("preview page", TypeAdapter(PreviewPage))
PREVIEW_ALL = Action("preview all", _NOTHING)
FORGET = Action("forget", _MEMORY_IDS)
FORGET_MATCHES = Action("forget matches", TypeAdapter(Forget))
FORGET_HELD_TEXT = Action("forget held text", _NOTHING)
FORGET_ALL = Action("forget all", _NOTHING)

PANEL: Action[int | None] = Action("panel", TypeAdapter(int | None))
PANEL_PAUSE = Action("panel pause", TypeAdapter(bool))
OPEN_SEARCH_FORM = Action("panel search form", _NOTHING, opens_form=True)
PANEL_SEARCH = Action("panel search", _NOTHING)

REMINDERS_PAGE = Action("reminders", _PAGE)
SHOW_REMINDERS = Action("show reminders", TypeAdapter(list[str]))
CANCEL_REMINDER = Action("cancel reminder", TypeAdapter(str))

EXPORT = Action("export", _NOTHING)
OPEN_IMPORT_FORM = Action("import form", _NOTHING, opens_form=True)
IMPORT_FORM_SENT = Action("import sent", _NOTHING)

NOTES_PAGE = Action("notes", _PAGE)
SHOW_NOTE = Action("note", _NOTE_ID)
SET_NOTE_REACH = Action("note reach", TypeAdapter(NoteReach))
OPEN_NOTE_FORM = Action("note form", _NOTE_ID, opens_form=True)
EDIT_NOTE = Action("note edit", _NOTE_ID)
REMOVE_NOTE = Action("note remove", _NOTE_ID)

START_BACKFILL = Action("backfill", TypeAdapter(StartBackfill))
BACKFILL_PROGRESS = Action("backfill progress", TypeAdapter(ChannelKey))
STOP_BACKFILL = Action("backfill stop", TypeAdapter(ChannelKey))
PREVIEW_PURGE = Action("purge preview", TypeAdapter(ChannelKey))
PURGE = Action("purge", TypeAdapter(Purge))
UNDO_PERSONA = Action("undo persona", TypeAdapter(UndoPersona))
AUDIT_PAGE = Action("audit", TypeAdapter(AuditPage))
ERASE_PERSON = Action("erase person", TypeAdapter(PersonInSpace))

CANCEL_BUTTON = CANCEL.button(N_("Cancel"), None, final=True)
