"""Sends the reminders that are due. Every replica looks, and a lease lets only one of them send."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from bot.events import Delivery, SendDirect
from bot.features.reminders.parts import Parts
from bot.request import Request
from bot.text.translation import N_, speaking, tr
from bot.text.wording import duration
from memory.kinds import reminders
from memory.kinds.reminders import Reminder
from memory.records import Person

log = logging.getLogger(__name__)

POLL_SECONDS = 5
SEND_SECONDS = reminders.LEASE_SECONDS / 2
LATE = timedelta(minutes=5)
MISSED = N_("I could not send you a reminder by DM. /memory reminders shows it.")


async def send_due(parts: Parts) -> None:
    for reminder in await reminders.due(parts.database) if parts.senders else ():
        send = parts.senders.get(reminder.person.platform)
        if send and await reminders.lease(parts.database, reminder.id):
            await _send(parts, send, reminder)


async def take_due(parts: Parts, person: Person, now: datetime) -> list[str]:
    """Return a person's due reminders as notices, each only once."""
    return [
        await _worded(parts, reminder, now)
        for reminder in await reminders.of_person(parts.database, person.key)
        if reminder.due <= now and await reminders.remove_sent(parts.database, reminder.id)
    ]


def missed_notice(request: Request, command: str) -> str | None:
    """Return what a command's answer adds while a reminder waits that could not be sent."""
    return tr(MISSED) if request.state.missed_a_reminder and command != "memory reminders" else None


async def _send(parts: Parts, send: SendDirect, reminder: Reminder) -> None:
    text = await _worded(parts, reminder, datetime.now(UTC))
    try:
        async with asyncio.timeout(SEND_SECONDS):
            outcome = await send(reminder.person, text, reminder.id)
    except TimeoutError:
        log.warning("Sending a reminder took too long, so it will be tried again.")
        outcome = Delivery.FAILED
    if outcome is Delivery.SENT:
        await reminders.remove_sent(parts.database, reminder.id)
    else:
        await reminders.note_failure(parts.database, reminder.id, lasting=outcome is Delivery.REFUSED)


async def _worded(parts: Parts, reminder: Reminder, now: datetime) -> str:
    with speaking(await parts.languages.of_person(reminder.person)):
        if (delay := now - reminder.due) > LATE:
            ago = duration(delay.total_seconds())
            return tr("Reminder (due {delay} ago): {text}", delay=ago, text=reminder.text)
        return tr("Reminder: {text}", text=reminder.text)
