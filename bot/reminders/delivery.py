"""Sends the reminders that are due. Every replica looks, and a lease lets only one of them send."""

import asyncio
import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from bot.events import Delivery, SendDirect
from bot.policy import languages
from bot.text.translation import N_, speaking, tr
from bot.text.wording import duration
from memory.errors import describe
from memory.kinds import reminders
from memory.kinds.reminders import Reminder
from memory.records import Person
from memory.store.database import Database
from memory.store.faults import storage_fault

log = logging.getLogger(__name__)

POLL_SECONDS = 5
SEND_SECONDS = reminders.LEASE_SECONDS / 2
LATE = timedelta(minutes=5)
MISSED = N_("I could not send you a reminder by DM. /memory reminders shows it.")


@dataclass(frozen=True)
class ReminderDelivery:
    database: Database
    language: str  # For a person whose own is unknown.
    senders: dict[str, SendDirect] = field(default_factory=dict)  # By platform, while it is connected.

    async def keep_sending(self) -> None:
        """Send reminders as they fall due, until cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self.send_due()
            except Exception as error:
                log.error("Reminders could not be sent: %s", storage_fault(error) or describe(error))

    async def send_due(self) -> None:
        for reminder in await reminders.due(self.database) if self.senders else ():
            send = self.senders.get(reminder.person.platform)
            if send and await reminders.lease(self.database, reminder.id):
                await self._send(send, reminder)

    async def take_due(self, person: Person, now: datetime) -> list[str]:
        """Return a person's due reminders as notices, each only once."""
        return [
            await self._worded(one, now)
            for one in await reminders.of_person(self.database, person.key)
            if one.due <= now and await reminders.remove_sent(self.database, one.id)
        ]

    async def _send(self, send: SendDirect, reminder: Reminder) -> None:
        text = await self._worded(reminder, datetime.now(UTC))
        try:
            async with asyncio.timeout(SEND_SECONDS):
                outcome = await send(reminder.person, text, reminder.id)
        except TimeoutError:
            log.warning("Sending a reminder took too long, so it will be tried again.")
            outcome = Delivery.FAILED
        if outcome is Delivery.SENT:
            await reminders.remove_sent(self.database, reminder.id)
        else:
            await reminders.note_failure(self.database, reminder.id, lasting=outcome is Delivery.REFUSED)

    async def _worded(self, reminder: Reminder, now: datetime) -> str:
        with speaking(await languages.of_person(self.database, reminder.person, default=self.language)):
            if (delay := now - reminder.due) > LATE:
                return tr(
                    "Reminder (due {delay} ago): {text}",
                    delay=duration(delay.total_seconds()),
                    text=reminder.text,
                )
            return tr("Reminder: {text}", text=reminder.text)
