"""One message's path, from top to bottom: intake, context, prompt, answer and store."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from bot.conversation import answer, attachments, context, digest, forget_that, intake, prompt, store
from bot.conversation.answer import Answer
from bot.conversation.attachments import Files
from bot.conversation.context import Context
from bot.conversation.periods import Period
from bot.conversation.retreat import Attempt
from bot.conversation.tools import ForgetRequestedError
from bot.conversation.transcript import Transcript
from bot.events import Message, Outlet, Reply
from bot.llm.chat import ChatModel
from bot.llm.errors import ModelError, PromptRejectedError
from bot.metrics import STAGE_SECONDS
from bot.policy import consent
from bot.policy.budget import Payer
from bot.policy.queues import SupersededError
from bot.reminders import confirmation
from bot.request import Request, load_request
from bot.services import Services
from bot.text import translation
from bot.text.translation import N_, tr
from memory.kinds import turns
from memory.kinds.reminders import Reminder
from memory.recall.reader import OutdatedError, Reader
from memory.records import Turn

TRIES = 2  # If something in the prompt is erased meanwhile, the answer is begun again.
OUTDATED = N_("Something was edited or erased while I was answering. Please ask again.")


class _TakesLongError(Exception):
    """The answer needs many model calls, so it must not hold up its conversation."""


async def respond(
    services: Services, message: Message, outlet: Outlet, *, asked_in: Request | None = None
) -> Turn | None:
    """Take in a message and post its answer, if it gets one. Return the reply as it was stored."""
    database, settings, queue = services.database, services.settings, services.queues.of(message.place)
    async with AsyncExitStack() as in_flight:
        async with queue.intake:
            with STAGE_SECONDS.labels("intake").time():
                request = await load_request(database, settings, message, asked_in)
                translation.activate(request.language)
                admitted = await intake.admit(services, request, message, outlet)
                if isinstance(admitted, Turn):
                    in_flight.enter_context(services.queues.waiting_in(queue, request.person.key))
                    if not asked_in:  # The platform itself shows that a command failed.
                        await in_flight.enter_async_context(services.answering.of(message))
                    turn = await intake.keep(services, request, admitted)
                    joinable = intake.can_be_joined(request, message, turn)
                    superseded, quotations = queue.join(message.quotations, joinable=joinable)
                    message = replace(message, quotations=quotations)
        if isinstance(admitted, Reply):  # Outside the lock, since a platform may be slow to take a post.
            await turns.link_posts(database, request.place, await outlet.post(admitted))
        if not isinstance(admitted, Turn):
            return None

        exchange = Exchange(services, replace(request, superseded=superseded), message, turn, outlet)
        try:
            async with queue.turn_of(request.person.key):
                return await exchange.run()
        except _TakesLongError:
            return await replace(exchange, may_take_long=True).run()


@dataclass(frozen=True)
class Exchange:
    """The answering of one message."""

    services: Services
    request: Request
    message: Message
    turn: Turn
    outlet: Outlet
    may_take_long: bool = False
    period: Period | None = None  # Given by /memory catchup.
    new_reminders: list[Reminder] = field(default_factory=list)  # Set by the model, in any try at the answer.

    async def run(self) -> Turn | None:
        services, request, outlet = self.services, self.request, self.outlet
        database, settings = services.database, services.settings
        try:
            async with outlet.typing():
                reply, stored = await self.compose()
        except SupersededError:
            await self._post_reminders()
            return None
        except ForgetRequestedError as wanted:
            services.held_turns.forget_conversation(request)
            stored = None
            reply = await forget_that.offered_by_model(
                services,
                request,
                self.turn,
                wanted.words,
                everything=wanted.everything,
                can_whisper=outlet.can_whisper,
            )
        except Exception:
            await self._post_reminders()
            raise
        else:
            reply = replace(reply, private=request.place.is_direct)
        reply = await self._with_reminders(reply)
        reply = await consent.with_notice(database, settings, request, reply, can_whisper=outlet.can_whisper)
        with STAGE_SECONDS.labels("post").time():
            post_ids = await outlet.post(reply)
            services.held_turns.link_posts(request, post_ids)
            await turns.link_posts(database, request.place, post_ids, stored)
        return stored

    async def _with_reminders(self, reply: Reply) -> Reply:
        database, can_whisper = self.services.database, self.outlet.can_whisper
        return await confirmation.added_to(
            database, self.request, reply, self.new_reminders, can_whisper=can_whisper
        )

    async def _post_reminders(self) -> None:
        """Show the reminders of an answer that will never come."""
        if self.new_reminders:
            reply = await self._with_reminders(Reply(tr("Noted."), private=self.request.place.is_direct))
            await turns.link_posts(self.services.database, self.request.place, await self.outlet.post(reply))

    async def compose(self) -> tuple[Reply, Turn | None]:
        services, request, model = self.services, self.request, self.services.model
        files = await attachments.read(self.message.attachments) if model else Files()
        for _ in range(1 if self.period else TRIES):
            try:
                with STAGE_SECONDS.labels("recall").time():
                    audience = await services.audiences.of_answer(request)
                    reader = Reader(services.database, audience)
                    if self.period:
                        gathered = Context(message=self.turn, period=self.period)
                    else:
                        gathered = await context.gather(services, request, reader, self.message, self.turn)
                if model:
                    written = await self._ask(
                        model, reader, await self._condensed(model, reader, gathered), files
                    )
                else:
                    written = answer.without_model(request, gathered)
                with STAGE_SECONDS.labels("store").time():
                    return written.reply, await store.save_reply(services, request, audience, written)
            except OutdatedError:
                continue
            except ModelError as error:
                return Reply(tr("Sorry, {cause}. Please try again later.", cause=error.translated)), None
        return Reply(tr(OUTDATED)), None

    async def _ask(self, model: ChatModel, reader: Reader, gathered: Context, files: Files) -> Answer:
        """Lay out the prompt and have it answered, leaving more out each time that the provider rejects it."""
        services, request = self.services, self.request
        attempt = Attempt(gathered.without(services.rejected_turns), services.settings.prompt_tokens)
        while True:
            laid_out = prompt.build(services.settings, request, attempt.context, files, attempt.tokens)
            try:
                written = await answer.by_model(
                    services, model, request, reader, laid_out, self.outlet, self.new_reminders
                )
            except PromptRejectedError as error:
                if not (smaller := attempt.after(error, laid_out.messages)):
                    services.rejected_turns.update(dict.fromkeys({self.turn.id} - {0}))
                    raise
                attempt = smaller
            else:
                services.rejected_turns.update(dict.fromkeys(attempt.suspects - {0}))
                return written

    async def _condensed(self, model: ChatModel, reader: Reader, gathered: Context) -> Context:
        """Return the context with its period summarised, if that is too long for a prompt."""
        services, tokens = self.services, digest.room(self.services.settings.prompt_tokens)
        transcript = Transcript(self.turn, self.request.timezone, tokens // 8, labelled=False)
        if not gathered.period or digest.fits(gathered.period, transcript, tokens):
            return gathered
        if not self.may_take_long:
            raise _TakesLongError
        digester = digest.Digester(
            services.learning_model or model,
            services.budget,
            Payer.of(self.request),
            reader,
            transcript,
            tokens,
            self._show,
        )
        return replace(gathered, period=await digester.condensed(gathered.period))

    async def _show(self, progress: str) -> None:
        async def draft() -> str:
            return progress

        self.outlet.draft(draft)
        if show := (self.request.asked_in or self.request).event.progress:
            await show(progress)
