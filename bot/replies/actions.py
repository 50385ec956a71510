"""The kinds of button that one feature offers and another handles. Their names and payloads are stored."""

from pydantic import TypeAdapter

from bot.replies.buttons import NOTHING, NUMBER, Action
from bot.text.translation import N_

CANCEL = Action("cancel", NOTHING)
NOTICE = Action("notice", NOTHING)
SHOW_FACT = Action("fact", NUMBER)
PREVIEW = Action("preview", TypeAdapter(list[int]))
PREVIEW_ALL = Action("preview all", NOTHING)
FORGET = Action("forget", TypeAdapter(list[int]))
EXPORT = Action("export", NOTHING)
PANEL: Action[int | None] = Action("panel", TypeAdapter(int | None))
PANEL_PAUSE = Action("panel pause", TypeAdapter(bool))
OPEN_SEARCH_FORM = Action("panel search form", NOTHING, opens_form=True)

CANCEL_BUTTON = CANCEL.button(N_("Cancel"), None, final=True)
