"""Shows a new reminder to its owner, and to nobody else."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.events import Reply
from bot.replies import actions, buttons
from bot.request import Request
from bot.text import wording
from bot.text.translation import N_, tr
from memory.kinds.reminders import Reminder
from memory.store.database import Database


def of_time(request: Request, reminder: Reminder) -> str:
    """Return a confirmation that holds the reminder's time and none of its text, so that anyone may read it."""
    return tr("Reminder set for {when}.", when=on_their_clock(request, reminder.due))


def in_full(request: Request, reminder: Reminder) -> str:
    promise = tr("I will tell you in private: {text}\n/memory reminders can cancel it.", text=reminder.text)
    return wording.sentences(of_time(request, reminder), promise)


def on_their_clock(request: Request, due: datetime) -> str:
    local = due.astimezone(request.timezone)
    return f"{wording.weekday(local)} {wording.day_and_time(local)} ({request.timezone})"


async def added_to(
    database: Database, request: Request, reply: Reply, new: Sequence[Reminder], *, can_whisper: bool
) -> Reply:
    """Add the reminders that a model set to its reply: as notices or, in public, as a button that opens them."""
    if not new:
        return reply
    if can_whisper:
        return replace(reply, notices=[*reply.notices, *(in_full(request, reminder) for reminder in new)])
    opener = actions.SHOW_REMINDERS.button(N_("Show the reminder"), [reminder.id for reminder in new])
    return replace(reply, buttons=[*reply.buttons, *await buttons.offer(database, request, [opener])])
