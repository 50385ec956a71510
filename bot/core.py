"""The one core that every adapter feeds."""

from collections.abc import Awaitable, Callable
from dataclasses import fields, replace

from bot.commands import panel, shortcuts
from bot.commands.table import ACTIONS, find_command, is_command
from bot.conversation import intake, pipeline
from bot.errors import explanation
from bot.events import Command, Event, Message, Outlet, Platform, Press, Reply, Shortcut
from bot.policy import admission, consent
from bot.replies import buttons
from bot.request import RefusalError, Request
from bot.services import Services
from bot.sync.changes import Changes
from memory.records import Access, Person, Place, join_key
from memory.store import places, spaces


class Core:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.platforms = services.platforms
        self.changes = Changes(services)
        self.connected: dict[str, Callable[[], bool]] = {}  # Each adapter says here whether its socket is up.

    def attach(self, name: str, platform: Platform) -> None:
        """Give the core a platform to put its questions to."""
        self.services.platforms[name] = platform

    def detach(self, name: str) -> None:
        self.services.platforms.pop(name, None)

    async def converse(self, message: Message, outlet: Outlet) -> None:
        """Take any human message. The outlet is used only if the message is answered."""
        try:
            if message.addressed and is_command(message.text):
                await self._command_in_chat(message, outlet)
            else:
                await pipeline.handle(self.services, message, outlet)
        except Exception as error:
            text = explanation(error)
            if text and (message.addressed or isinstance(error, RefusalError)):
                await outlet.post(Reply(text, private=outlet.can_whisper))

    async def command(self, command: Command) -> Reply | None:
        """The answer, or None for a repeated delivery."""
        return await _explained(self._command(command))

    async def press(self, press: Press) -> Reply | None:
        return await _explained(self._press(press))

    async def shortcut(self, shortcut: Shortcut) -> Reply | None:
        return await _explained(self._shortcut(shortcut))

    async def home(self, person: Person) -> Reply | None:
        """The person's panel, for a platform that has a page for it."""
        return await self.command(Command(person=person, place=Place.direct(person), text="/memory panel"))

    async def suggest(self, person: Person, command: str, typed: str) -> list[tuple[str, str]]:
        """Labels and values from the person's own facts, for an argument that `suggests`."""
        return await shortcuts.suggestions(self.services.database, person, command, typed)

    async def base_role(self, platform: str, space: str) -> str | None:
        return await spaces.base_role(self.services.database, join_key(platform, space))

    async def place_changed(self, place: Place) -> None:
        async with self.services.database.write() as transaction:
            if await places.last_access(transaction, place):
                await places.record(transaction, place)

    async def last_access(self, place: Place) -> Access | None:
        return await places.last_access(self.services.database, place)

    async def settle(self) -> None:
        await self.services.uses.save()
        await self.services.worker.settle()

    async def _claimed(self, event: Event) -> Request:
        request = await Request.open(self.services, event)
        await intake.claim_only(request, briefly=True)
        return request

    async def _command(self, command: Command) -> Reply:
        request = await self._claimed(command)
        spec, argument = find_command(command.text)
        if spec.admin:
            request.require_admin()
        if spec.rate_limited and (refusal := await admission.refusal(request)):
            raise RefusalError(refusal)
        reply = await spec.run(request, argument)
        return await consent.with_notice(request, reply) if spec.stores else reply

    async def _command_in_chat(self, message: Message, outlet: Outlet) -> None:
        """Slack has no slash commands in threads, so there they are written after a mention."""
        command = Command(**{field.name: getattr(message, field.name) for field in fields(Command)})
        if not outlet.can_whisper:
            await self._claimed(command)
            raise RefusalError("Pick that command from the / menu, so that only you see my answer.")
        reply = await self._command(command)
        await intake.claim_posts(self.services, message.place, await outlet.post(reply))

    async def _press(self, press: Press) -> Reply:
        request = await self._claimed(press)
        choice = await buttons.take(request, press.button)
        request = replace(request, in_panel=choice.in_panel)
        try:
            reply = await ACTIONS[choice.action](request, choice.value)
        except RefusalError as refusal:
            reply = Reply(str(refusal))
        if choice.in_panel and choice.action not in panel.THE_PANEL_ITSELF:
            return await panel.with_way_back(request, reply)
        return reply

    async def _shortcut(self, shortcut: Shortcut) -> Reply:
        return await shortcuts.SHORTCUTS[shortcut.name].run(await self._claimed(shortcut), shortcut)


async def _explained(answer: Awaitable[Reply]) -> Reply | None:
    try:
        return await answer
    except Exception as error:
        text = explanation(error)
        return Reply(text) if text else None
