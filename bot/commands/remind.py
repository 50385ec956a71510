"""Setting, listing and cancelling reminders."""

import re
from dataclasses import replace

from bot.commands.spec import Argument, CommandSpec, handles
from bot.events import Reply
from bot.policy.consent import require_remembering
from bot.reminders import confirmation, scheduling
from bot.replies import actions, buttons, lists, previews
from bot.request import Request
from bot.services import Services
from bot.text import wording
from bot.text.translation import N_, plural, tr
from memory.kinds import reminders
from memory.lifecycle.selections import Chosen

LIST = "memory reminders"


async def remind(services: Services, request: Request, line: str) -> Reply:
    require_remembering(request)
    # The command's name invites "remind me".
    due, text = await scheduling.read_time(request, re.sub(r"(?i)^me\s+", "", line))
    reminder = await scheduling.schedule(services.database, request, due, text)
    return Reply(confirmation.in_full(request, reminder))


async def _show(services: Services, request: Request, ids: list[str]) -> Reply:
    waiting = await reminders.of_person(services.database, request.person.key)
    shown = [confirmation.in_full(request, reminder) for reminder in waiting if reminder.id in ids]
    return Reply("\n\n".join(shown) or tr("That one was already gone."))


async def _list(services: Services, request: Request, _: str) -> Reply:
    return await _page(services, request, 1)


async def _page(services: Services, request: Request, page: int) -> Reply:
    if not (waiting := await reminders.of_person(services.database, request.person.key)):
        return Reply(tr("You have no reminders. /memory remind sets one."))
    shown, page, beside = lists.paged(waiting, page)
    first = (page - 1) * lists.PAGE + 1
    choices = [
        *(
            actions.CANCEL_REMINDER.button(N_("Cancel {number}"), one.id, number=n)
            for n, one in enumerate(shown, first)
        ),
        *(actions.REMINDERS_PAGE.button(label, to) for label, to in beside),
    ]
    return Reply(
        plural(
            "You have {count} reminder, in {zone} time:",
            "You have {count} reminders, in {zone} time:",
            len(waiting),
            zone=request.timezone,
        ),
        items=previews.reminder_items(request, shown, first),
        buttons=await buttons.offer(services.database, request, choices),
    )


async def _cancel(services: Services, request: Request, reminder_id: str) -> Reply:
    erased = await services.erasure.erase(Chosen(request.person, reminder_ids=[reminder_id]))
    news = tr("Cancelled.") if erased.reminders else tr("That one was already gone.")
    rest = await _page(services, request, 1)
    return replace(rest, text=wording.sentences(news, rest.text))


COMMANDS = (
    CommandSpec(
        "memory remind",
        N_("Get a private reminder later."),
        remind,
        (
            Argument(N_("when"), N_("Such as in 2 hours, or Friday 3pm.")),
            Argument(N_("text"), N_("What to remind you of.")),
        ),
        rate_limited=True,
        stores=True,
    ),
    CommandSpec(LIST, N_("List and cancel your reminders."), _list),
)
BUTTONS = (
    handles(actions.SHOW_REMINDERS, _show),
    handles(actions.REMINDERS_PAGE, _page),
    handles(actions.CANCEL_REMINDER, _cancel),
)
