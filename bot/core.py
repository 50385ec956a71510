"""The one core that every adapter feeds."""

import logging
from collections.abc import Awaitable

from bot import buttons, consent, conversation, intake
from bot.changes import Changes
from bot.commands.table import ACTIONS, find_command
from bot.events import Command, Message, Outlet, Press, Reply
from bot.request import RefusalError, Request
from bot.services import Services
from memory.errors import describe
from memory.records import Access, Place
from memory.store import places

log = logging.getLogger(__name__)


class Core:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.platforms = services.platforms
        self.changes = Changes(services)

    async def converse(self, message: Message, outlet: Outlet) -> None:
        """Take any human message. The outlet is used only if the message is answered."""
        try:
            await conversation.handle(self.services, message, outlet)
        except Exception as error:
            text = _explanation(error)
            if text and (message.addressed or isinstance(error, RefusalError)):
                await outlet.post(Reply(text, private=message.place.is_direct))

    async def command(self, command: Command) -> Reply | None:
        """The answer, or None for a repeated delivery."""
        return await _explained(self._command(command))

    async def press(self, press: Press) -> Reply | None:
        return await _explained(self._press(press))

    async def place_changed(self, place: Place) -> None:
        async with self.services.database.write() as transaction:
            if await places.last_access(transaction, place):
                await places.record(transaction, place)

    async def last_access(self, place: Place) -> Access | None:
        return await places.last_access(self.services.database, place)

    async def settle(self) -> None:
        await self.services.uses.save()
        await self.services.worker.settle()

    async def _command(self, command: Command) -> Reply:
        request = await Request.open(self.services, command)
        await intake.claim_only(request, briefly=True)
        spec, argument = find_command(command.text)
        if spec.admin:
            request.require_admin()
        if spec.rate_limited and (refusal := await self.services.rate_limit.refusal(command.person)):
            raise RefusalError(refusal)
        reply = await spec.run(request, argument)
        return await consent.with_notice(request, reply) if spec.stores else reply

    async def _press(self, press: Press) -> Reply:
        request = await Request.open(self.services, press)
        await intake.claim_only(request, briefly=True)
        choice = await buttons.take(request, press.button)
        return await ACTIONS[choice.action](request, choice.value)


async def _explained(answer: Awaitable[Reply]) -> Reply | None:
    try:
        return await answer
    except Exception as error:
        text = _explanation(error)
        return Reply(text) if text else None


def _explanation(error: Exception) -> str | None:
    if isinstance(error, intake.RepeatError):
        return None
    if isinstance(error, RefusalError):
        return str(error)
    log.error("A request failed: %s", describe(error))
    return "Sorry, something went wrong on my side. Please try again; the admin's log has the cause."
