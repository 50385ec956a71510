"""The kinds of button that one feature offers and another handles. Their names and payloads are stored."""

from typing import NamedTuple

from pydantic import TypeAdapter

from bot.replies.buttons import NOTHING, NUMBER, Action, Choice
from bot.text.translation import N_


class Pending(NamedTuple):
    """What goes on once a question is answered, with the person's words that it holds and their command's id."""

    then: Choice
    text: str
    source: str | None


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
ASK_ZONE: Action[Pending | None] = Action("ask zone", TypeAdapter(Pending | None))

NO_ZONE = N_("Which time zone are you in? I need it to remind you at the right time.")
ZONE_BUTTON = ASK_ZONE.button(N_("Set my time zone"), None)
CANCEL_BUTTON = CANCEL.button(N_("Cancel"), None, final=True)
