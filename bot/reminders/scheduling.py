"""Sets a reminder, for the command and the model's tool alike."""

import asyncio
from datetime import datetime, timedelta

from bot.errors import RefusalError
from bot.policy.consent import require_remembering
from bot.request import Request
from bot.text import dates
from bot.text.redaction import clean
from memory import reminders
from memory.reminders import MAX_PER_PERSON, ReminderLimitError, WithdrawnError
from memory.store.database import Database

MAX_CHARACTERS = 500
MAX_YEARS = 10
EXAMPLES = "Give a time such as “in 2 hours”, “tomorrow at 9:00” or “Friday 3pm”"


async def read_time(request: Request, line: str) -> tuple[datetime, str]:
    """Return the time with which a line begins and the rest of it, or raise RefusalError with a question."""
    due, rest = await asyncio.to_thread(dates.leading_time, line, request.now)
    if due is None:
        raise RefusalError(f"When should I remind you? {EXAMPLES}, and then the text.")
    return due, rest


async def schedule(
    database: Database, request: Request, due: datetime, text: str, turn_id: int | None = None
) -> str:
    """Store a reminder, and return a confirmation that holds its time and none of its text."""
    require_remembering(request)
    text = clean(text)
    if due - request.event.at > timedelta(days=366 * MAX_YEARS) or due.year < 1970:
        raise RefusalError(f"When should I remind you? It must be within {MAX_YEARS} years from now.")
    when = f"{due.astimezone(request.timezone):%A %Y-%m-%d %H:%M} ({request.timezone})"
    if due <= request.event.at:
        raise RefusalError(f"I read that as {when}, which has passed. When should I remind you?")
    if not text:
        raise RefusalError(f"What should I remind you of on {when}? Give the time again, and then the text.")
    if len(text) > MAX_CHARACTERS:
        raise RefusalError(
            f"A reminder can have {MAX_CHARACTERS} characters, and that has {len(text):,}. Shorten it."
        )
    try:
        await reminders.add(database, request.person.key, text, due, turn_id)
    except ReminderLimitError:
        raise RefusalError(
            f"You have {MAX_PER_PERSON} reminders, which is the limit. Cancel one in /memory reminders."
        ) from None
    except WithdrawnError:
        raise RefusalError(
            "No reminder was set, because you paused or erased the request meanwhile."
        ) from None
    return f"Reminder set for {when}."
