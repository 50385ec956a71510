"""Showing and listing reminders, and cancelling one by its button."""

from dataclasses import replace

from pydantic import TypeAdapter

from bot.conversation.reports import Aside
from bot.events import Reply
from bot.features.reminders import setting
from bot.features.reminders.parts import Parts
from bot.replies import buttons, lists
from bot.replies.buttons import NUMBER, Action
from bot.request import Request
from bot.text import wording
from bot.text.translation import N_, plural, tr
from memory.kinds import reminders
from memory.kinds.reminders import Reminder
from memory.lifecycle.selections import Chosen

GONE = N_("That one was already gone.")
REMINDERS_PAGE = Action("reminders", NUMBER)
SHOW_REMINDERS = Action("show reminders", TypeAdapter(list[str]))
CANCEL_REMINDER = Action("cancel reminder", TypeAdapter(str))


def aside(request: Request, reminder: Reminder) -> Aside:
    """Return a reminder's text for its owner, who is always shown what a model has stored."""
    return Aside(
        setting.of_text(request, reminder), SHOW_REMINDERS.button(N_("Show the reminder"), [reminder.id])
    )


async def show(parts: Parts, request: Request, ids: list[str]) -> Reply:
    waiting = await reminders.of_person(request.database, request.person.key)
    shown = [setting.in_full(request, reminder) for reminder in waiting if reminder.id in ids]
    return Reply("\n\n".join(shown) or tr(GONE))


async def list_reminders(parts: Parts, request: Request, _: str) -> Reply:
    return await show_page(parts, request, 1)


async def show_page(parts: Parts, request: Request, page: int) -> Reply:
    if not (waiting := await reminders.of_person(request.database, request.person.key)):
        return Reply(tr("You have no reminders. /memory remind sets one."))
    shown, page, beside = lists.paged(waiting, page)
    first = (page - 1) * lists.PAGE + 1
    choices = [
        *(
            CANCEL_REMINDER.button(N_("Cancel {number}"), reminder.id, number=n)
            for n, reminder in enumerate(shown, first)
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
    news = tr("Cancelled.") if erased.reminders else tr(GONE)
    rest = await show_page(parts, request, 1)
    return replace(rest, text=wording.sentences(news, rest.text))
