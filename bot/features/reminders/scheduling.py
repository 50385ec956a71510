"""Reads a reminder's time, stores it and confirms it, for the command and the model's tool alike."""

import asyncio
from datetime import datetime, timedelta

from bot.errors import RefusalError
from bot.policy.consent import require_remembering
from bot.request import Request
from bot.text import dates, translation, wording
from bot.text.redaction import clean
from bot.text.translation import tr
from memory.kinds import reminders
from memory.kinds.reminders import MAX_PER_PERSON, Reminder, ReminderLimitError, WithdrawnError

MAX_CHARACTERS = 500
MAX_YEARS = 10


async def read_time(request: Request, line: str) -> tuple[datetime, str]:
    """Return the time with which a line begins and the rest of it, or raise RefusalError with a question."""
    due, rest = await asyncio.to_thread(dates.leading_time, line, request.now)
    if due is None:
        raise RefusalError(
            tr(
                "When should I remind you? "
                "Give a time such as “in 2 hours”, “tomorrow at 9:00” or “Friday 3pm”, and then the text."
            )
        )
    return due, rest


async def schedule(request: Request, due: datetime, text: str, turn_id: int | None = None) -> Reminder:
    """Store a reminder and return it, or raise RefusalError. The caller must show it to its owner."""
    require_remembering(request)
    text = clean(text)
    if due - request.event.at > timedelta(days=366 * MAX_YEARS) or due.year < 1970:
        raise RefusalError(
            tr("When should I remind you? It must be within {most} years from now.", most=MAX_YEARS)
        )
    when = on_their_clock(request, due)
    if due <= request.event.at:
        raise RefusalError(
            tr("I read that as {when}, which has passed. When should I remind you?", when=when)
        )
    if not text:
        raise RefusalError(
            tr("What should I remind you of on {when}? Give the time again, and then the text.", when=when)
        )
    if len(text) > MAX_CHARACTERS:
        raise RefusalError(
            tr(
                "A reminder can have {most} characters, and that has {length}. Shorten it.",
                most=MAX_CHARACTERS,
                length=translation.number(len(text)),
            )
        )
    try:
        return await reminders.add(request.database, request.person.key, text, due, turn_id)
    except ReminderLimitError:
        raise RefusalError(
            tr(
                "You have {most} reminders, which is the limit. Cancel one in /memory reminders.",
                most=MAX_PER_PERSON,
            )
        ) from None
    except WithdrawnError:
        raise RefusalError(
            tr("No reminder was set, because you paused or erased the request meanwhile.")
        ) from None


def of_time(request: Request, reminder: Reminder) -> str:
    """Return a confirmation that holds the reminder's time and none of its text, so that anyone may read it."""
    return tr("Reminder set for {when}.", when=on_their_clock(request, reminder.due))


def in_full(request: Request, reminder: Reminder) -> str:
    promise = tr("I will tell you in private: {text}\n/memory reminders can cancel it.", text=reminder.text)
    return wording.sentences(of_time(request, reminder), promise)


def on_their_clock(request: Request, due: datetime) -> str:
    local = due.astimezone(request.timezone)
    return f"{wording.weekday(local)} {wording.day_and_time(local)} ({request.timezone})"
