"""Setting, listing and cancelling reminders."""

import re
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field, TypeAdapter

from bot.conversation.tools import Toolbox
from bot.errors import RefusalError
from bot.events import Reply
from bot.features.reminders import scheduling
from bot.features.reminders.parts import Parts
from bot.policy.consent import require_remembering
from bot.replies import buttons, lists
from bot.replies.buttons import NUMBER, Action
from bot.request import Request
from bot.text import wording
from bot.text.translation import N_, plural, tr
from memory.kinds import reminders
from memory.lifecycle.selections import Chosen

REMINDERS_PAGE = Action("reminders", NUMBER)
SHOW_REMINDERS = Action("show reminders", TypeAdapter(list[str]))
CANCEL_REMINDER = Action("cancel reminder", TypeAdapter(str))


async def remind(parts: Parts, request: Request, line: str) -> Reply:
    require_remembering(request)
    # The command's name invites "remind me".
    due, text = await scheduling.read_time(request, re.sub(r"(?i)^me\s+", "", line))
    reminder = await scheduling.schedule(request, due, text)
    return Reply(scheduling.in_full(request, reminder))


class SetReminder(BaseModel):
    """Send the person a private reminder later, when they ask for one. If the time is unclear, ask first."""

    when: str = Field(description="YYYY-MM-DDTHH:MM, in their time zone")
    text: str


async def set_reminder(parts: Parts, toolbox: Toolbox, wanted: SetReminder) -> str:
    exchange, request, when = toolbox.exchange, toolbox.exchange.request, wanted.when.strip()
    try:
        due = datetime.fromisoformat(when) if ":" in when else None
    except ValueError:
        due = None
    if due is None:
        due, rest = await scheduling.read_time(request, when)
        if rest:
            raise RefusalError("Write when as YYYY-MM-DDTHH:MM, or ask them for the time.")
    due = due if due.tzinfo else due.replace(tzinfo=request.timezone)
    # It is sent as plain text, in which an address cannot be shown as code.
    if not toolbox.links.given.cover(wanted.text):
        raise RefusalError("The text has an address or a file name that nobody gave. Leave that out.")
    reminder = await scheduling.schedule(request, due, wanted.text, exchange.turn.id)
    opener = SHOW_REMINDERS.button(N_("Show the reminder"), [reminder.id])
    exchange.asides[scheduling.in_full(request, reminder)] = opener
    if (note := scheduling.of_time(request, reminder)) not in toolbox.notes:
        toolbox.notes.append(note)
    toolbox.summary = toolbox.summary or tr("Noted.")
    return f"{note} They are shown its text in private, so do not repeat it."


async def show(parts: Parts, request: Request, ids: list[str]) -> Reply:
    waiting = await reminders.of_person(request.database, request.person.key)
    shown = [scheduling.in_full(request, reminder) for reminder in waiting if reminder.id in ids]
    return Reply("\n\n".join(shown) or tr("That one was already gone."))


async def list_reminders(parts: Parts, request: Request, _: str) -> Reply:
    return await show_page(parts, request, 1)


async def show_page(parts: Parts, request: Request, page: int) -> Reply:
    if not (waiting := await reminders.of_person(request.database, request.person.key)):
        return Reply(tr("You have no reminders. /memory remind sets one."))
    shown, page, beside = lists.paged(waiting, page)
    first = (page - 1) * lists.PAGE + 1
    choices = [
        *(
            CANCEL_REMINDER.button(N_("Cancel {number}"), one.id, number=n)
            for n, one in enumerate(shown, first)
        ),
        *(REMINDERS_PAGE.button(label, to) for label, to in beside),
    ]
    return Reply(
        plural(
            "You have {count} reminder, in {zone} time:",
            "You have {count} reminders, in {zone} time:",
            len(waiting),
            zone=request.timezone,
        ),
        items=lists.reminder_items(request, shown, first),
        buttons=await buttons.offer(request, choices),
    )


async def cancel(parts: Parts, request: Request, reminder_id: str) -> Reply:
    erased = await parts.erasure.erase(Chosen(request.person, reminder_ids=[reminder_id]))
    news = tr("Cancelled.") if erased.reminders else tr("That one was already gone.")
    rest = await show_page(parts, request, 1)
    return replace(rest, text=wording.sentences(news, rest.text))
