"""The one door for adapters, and the table of background jobs."""

from collections.abc import Awaitable, Collection
from dataclasses import fields, replace
from datetime import datetime

from bot.commands import panel, remind, shortcuts, timezone
from bot.commands.table import BUTTONS, find_command, is_command
from bot.conversation import intake, pipeline
from bot.errors import LimitError, RefusalError, explanation
from bot.events import Command, Event, Message, Outlet, Platform, Press, Reply, SendDirect, Shortcut
from bot.policy import consent, languages
from bot.policy.admission import not_served, require_admin
from bot.reminders.delivery import MISSED
from bot.replies import buttons
from bot.request import Request, load_request
from bot.services import Services
from bot.sync import introduction
from bot.sync.changes import Changes
from bot.sync.history import HistoryReader
from bot.text import translation
from bot.text.translation import speaking, tr
from memory.audience import Audience
from memory.jobs.worker import Handler
from memory.kinds import backfills, turns
from memory.recall.reader import Reader
from memory.records import SITTING_GAP, Access, Mode, Person, Place, space_key
from memory.store import clock, jobs, places, spaces

MODEL_LANES = 8  # Background calls to the model at once.


def job_handlers(services: Services) -> dict[str, Handler]:
    """Return each kind of job's handler, in the order of their causes, in which they are settled."""
    erasure, learn = services.erasure, services.background_learning.run
    learn_by_model = Handler(learn, lanes=MODEL_LANES, again_after=turns.LEARN_AFTER_QUIET)

    history = HistoryReader(
        services.database, services.settings, services.admission, services.platforms, _changes(services)
    )

    async def tidy(_: list[str]) -> None:
        services.held_turns.expire()
        await clock.redate_future_context(services.database)
        await backfills.mark_connected(services.database, services.connected)
        await services.expiry.tidy()

    return {
        jobs.ERASE: Handler(erasure.finish),
        jobs.TRIM: Handler(services.expiry.trim_context, batch=100),
        jobs.TIDY: Handler(tidy, every=600),
        jobs.LEARN: learn_by_model if services.learning_model else Handler(learn, batch=20),
        jobs.SUMMARISE: Handler(
            services.summariser.run, lanes=MODEL_LANES, again_after=SITTING_GAP.total_seconds()
        ),
        jobs.TRACE: Handler(services.tracer.run),
        jobs.BACKFILL: Handler(history.run, lanes=2),
        jobs.INDEX: Handler(services.indexer.sync, batch=64),
        jobs.SCRUB: Handler(erasure.scrub),
        jobs.COMPACT: Handler(services.indexer.compact),
    }


def _changes(services: Services) -> Changes:
    return Changes(
        services.database,
        services.settings,
        services.erasure,
        services.notes,
        services.admission,
        services.queues,
    )


class Core:
    def __init__(self, services: Services) -> None:
        self.services = services  # For tests and benchmarks. An adapter uses only the methods and `changes`.
        self.changes = _changes(services)

    def attach(self, name: str, platform: Platform, send_direct: SendDirect | None = None) -> None:
        """Give the core a platform to put its questions to. One that cannot send a DM calls `due_reminders`."""
        self.services.platforms[name] = platform
        if send_direct:
            self.services.reminders.senders[name] = send_direct

    def detach(self, name: str) -> None:
        self.services.platforms.pop(name, None)
        self.services.reminders.senders.pop(name, None)
        self.services.connected.discard(name)

    async def connected(self, name: str) -> None:
        """Note that a platform delivers events from now on, and have its channels read what they missed."""
        await backfills.start_missed(self.services.database, name)
        self.services.connected.add(name)
        await self.apologise(name)

    async def apologise(self, platform: str) -> None:
        """Say sorry to those whom a crash left waiting on a platform."""
        await self.services.answering.apologise(platform)

    async def apologised_for(self, message: Message) -> None:
        """Note that an adapter has said sorry for an answer that its stop cut short."""
        await self.services.answering.end(message)

    def resumed(self, name: str) -> None:
        """Note that a platform delivers events again, and has missed none."""
        self.services.connected.add(name)

    def disconnected(self, name: str) -> None:
        self.services.connected.discard(name)

    async def joined(self, place: Place, *, whole_space: bool = False) -> None:
        """Introduce the bot in a channel that it was added to, or that stands for a space that it was added to."""
        platform = self.services.platforms.get(place.platform)
        if platform and await self.services.serving.greets(place):
            with speaking(await self.services.language_of_space(place)):
                await introduction.introduce(self.services.database, platform, place, to_space=whole_space)

    async def keeps_from(self, platform: str, space: str) -> bool:
        """Return whether a space is or was served. An adapter passes on no edit or deletion from any other."""
        return await self.services.serving.serves(platform, space) or await spaces.is_served(
            self.services.database, space_key(platform, space)
        )

    async def review_spaces(self, platform: str, joined: Collection[str]) -> None:
        """Tell the host of those among the bot's spaces that are not served, and how to allow them."""
        await self.services.serving.review(platform, joined)

    async def language_of(self, person: Person, locale: str | None) -> str:
        """Return a person's language, for an adapter that speaks before they do."""
        services = self.services
        return await languages.of_person(
            services.database, person, locale, default=services.settings.language
        )

    async def spaces_written_in(self, person: Person) -> set[str]:
        return await places.spaces_written_in(self.services.database, person)

    async def converse(self, message: Message, outlet: Outlet) -> None:
        """Take any human message. The outlet is used only if the message is answered."""
        self._guess_language(message)
        try:
            if not await self._is_served(message.place):
                if message.addressed:
                    raise not_served()
            elif is_command(message.text) and (message.addressed or await self._is_follow_up(message)):
                message = replace(message, addressed=True)
                await self._command_in_chat(message, outlet)
            else:
                await pipeline.respond(self.services, message, outlet)
        except Exception as error:
            text = explanation(error)
            if text and (message.addressed or isinstance(error, RefusalError)):
                if isinstance(error, LimitError) and not await self._may_announce(error, message, outlet):
                    return
                await outlet.post(Reply(text, private=outlet.can_whisper))

    async def command(self, command: Command) -> Reply | None:
        """Return the answer, or None for a repeated delivery."""
        self._guess_language(command)
        return await _explained(self._command(command))

    async def press(self, press: Press) -> Reply | None:
        self._guess_language(press)
        return await _explained(self._press(press))

    async def shortcut(self, shortcut: Shortcut) -> Reply | None:
        self._guess_language(shortcut)
        return await _explained(self._shortcut(shortcut))

    async def home(self, person: Person, locale: str | None) -> Reply | None:
        """Return the person's panel, for a platform that has a page for it."""
        return await self.command(
            Command(person=person, place=Place.direct(person), locale=locale, text="/memory panel")
        )

    async def suggest(self, person: Person, command: str, typed: str) -> list[tuple[str, str]]:
        """Return labels and values for an argument that `suggests`: time zones, or the person's own facts."""
        if command == timezone.NAME:
            return timezone.suggestions(typed)
        reader = Reader(self.services.database, Audience(person, Place.direct(person)))
        return await shortcuts.suggestions(reader, command, typed)

    async def due_reminders(self, person: Person, now: datetime) -> list[str]:
        """Return the person's due reminders as notices. They count as delivered."""
        return await self.services.reminders.take_due(person, now)

    async def base_role(self, platform: str, space: str) -> str | None:
        return await spaces.base_role(self.services.database, space_key(platform, space))

    async def place_changed(self, place: Place) -> None:
        await places.record_change(self.services.database, place)

    async def last_access(self, place: Place) -> Access | None:
        return await places.last_access(self.services.database, place)

    async def settle(self) -> None:
        """Try every queued job once now, whatever its delay."""
        await self.services.uses.save()
        await self.services.reminders.send_due()
        await self.services.worker.settle()

    def _guess_language(self, event: Event) -> None:
        """Go by the platform alone until the person's choice is read, since reading it can fail."""
        default = self.services.settings.language
        translation.activate(translation.first_spoken(event.locale, event.space_locale, default=default))

    async def _is_served(self, place: Place) -> bool:
        return place.is_direct or await self.services.serving.serves(place.platform, place.space)

    async def _claimed(self, event: Event) -> Request:
        unserved = not await self._is_served(event.place)
        if unserved:  # The person can still list, export, pause and forget, and the place leaves no trace.
            event = replace(event, place=Place.direct(event.person), admin=False, reads_history=True)
        request = await load_request(self.services.database, self.services.settings, event)
        request = replace(request, unserved=unserved)
        translation.activate(request.language)
        await intake.claim(self.services.database, request, briefly=True)
        return request

    async def _command(self, command: Command) -> Reply:
        services, request = self.services, await self._claimed(command)
        spec, argument = find_command(command.text)
        if spec.admin:
            require_admin(request)
        if spec.rate_limited:
            await services.admission.admit(request)
        reply = await spec.run(services, request, argument)
        if request.state.missed_a_reminder and spec.name != remind.LIST:
            reply = replace(reply, notices=[*reply.notices, tr(MISSED)])
        if spec.stores:
            return await consent.with_notice(services.database, services.settings, request, reply)
        return reply

    async def _may_announce(self, reached: LimitError, message: Message, outlet: Outlet) -> bool:
        """Return whether to tell of a limit: always in a DM or to a command, and else once in its window."""
        if message.place.is_direct or (outlet.can_whisper and is_command(message.text)):
            return True
        return await self.services.announcements.claim(message.person, message.place, reached)

    async def _is_follow_up(self, message: Message) -> bool:
        """Return whether a message with no mention is for the bot all the same, in a channel that is on."""
        database, place = self.services.database, message.place
        queue = self.services.queues.of(place)
        async with queue.intake:  # The message that it follows may still be on its way in.
            request = await load_request(database, self.services.settings, message)
            if request.state.mode is Mode.OFF:
                return False
            parent = await turns.header(database, place, message.reply_to) if message.reply_to else None
            to_the_bot = place.is_direct or (parent is not None and parent.owner is None)
            to_the_bot = to_the_bot or self.services.held_turns.has_addressed(request)
            return to_the_bot or await turns.has_addressed(database, message.person.key, place)

    async def _command_in_chat(self, message: Message, outlet: Outlet) -> None:
        """Run a command that was written as a message, since Slack has no slash commands in threads."""
        command = Command(**{field.name: getattr(message, field.name) for field in fields(Command)})
        if not outlet.can_whisper:
            await self._claimed(command)
            raise RefusalError(tr("Pick that command from the / menu, so that only you see my answer."))
        reply = await self._command(command)
        await turns.link_posts(self.services.database, message.place, await outlet.post(reply))

    async def _press(self, press: Press) -> Reply:
        request = await self._claimed(press)
        choice = await buttons.take(self.services.database, request, press.button)
        request = replace(request, in_panel=choice.in_panel)
        try:
            reply = await BUTTONS[choice.action](self.services, request, choice.payload)
        except RefusalError as refusal:
            reply = Reply(str(refusal))
        if choice.in_panel and choice.action not in panel.THE_PANEL_ITSELF:
            return await panel.with_way_back(self.services.database, request, reply)
        return reply

    async def _shortcut(self, shortcut: Shortcut) -> Reply:
        return await shortcuts.SHORTCUTS[shortcut.name].run(
            self.services, await self._claimed(shortcut), shortcut
        )


async def _explained(answer: Awaitable[Reply]) -> Reply | None:
    try:
        return await answer
    except Exception as error:
        text = explanation(error)
        return Reply(text) if text else None
