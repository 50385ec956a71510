"""One message's path, from top to bottom: intake, context, prompt, answer and store."""

from contextlib import ExitStack
from dataclasses import replace

from bot.conversation import answer, attachments, context, intake, prompt, store
from bot.conversation.answer import Answer
from bot.conversation.attachments import Files
from bot.conversation.context import Context
from bot.conversation.retreat import Attempt
from bot.events import Message, Outlet, Reply
from bot.llm.chat import ChatModel
from bot.llm.errors import ModelError, PromptRejectedError
from bot.metrics import STAGE_SECONDS
from bot.policy import audiences, consent
from bot.policy.queues import SupersededError
from bot.request import Request, load_request
from bot.services import Services
from memory import turns
from memory.recall.reader import OutdatedError, Reader
from memory.records import Turn

TRIES = 2  # If something in the prompt is erased meanwhile, the answer is begun again.


async def respond(
    services: Services, message: Message, outlet: Outlet, *, asked_in: Request | None = None
) -> Turn | None:
    """Take in a message and post its answer, if it gets one. Return the reply as it was stored."""
    database, settings, queue = services.database, services.settings, services.queues.of(message.place)
    with ExitStack() as place_in_queue:
        async with queue.intake:
            with STAGE_SECONDS.labels("intake").time():
                request = await load_request(database, settings, message, asked_in)
                if not (turn := await intake.admit(services, request, message, outlet)):
                    return None
                place_in_queue.enter_context(services.queues.waiting_in(queue))
                turn = await intake.keep(database, settings, request, turn)
                request = replace(
                    request, superseded=queue.join(joinable=intake.can_be_joined(request, message, turn))
                )

        async with queue.answering:
            try:
                async with outlet.typing():
                    reply, stored = await _compose(services, request, message, turn, outlet)
            except SupersededError:
                return None
            reply = replace(reply, private=request.place.is_direct)
            reply = await consent.with_notice(
                database, settings, request, reply, can_whisper=outlet.can_whisper
            )
            with STAGE_SECONDS.labels("post").time():
                await turns.link_posts(database, request.place, await outlet.post(reply), stored)
    return stored


async def _compose(
    services: Services, request: Request, message: Message, turn: Turn, outlet: Outlet
) -> tuple[Reply, Turn | None]:
    files = await attachments.read(message.attachments) if services.model else Files()
    for _ in range(TRIES):
        try:
            with STAGE_SECONDS.labels("recall").time():
                audience = await audiences.public_audience(services.database, services.platforms, request)
                reader = Reader(services.database, audience)
                gathered = await context.gather(services, request, reader, message, turn)
            if services.model:
                written = await _ask(services, services.model, request, reader, gathered, files, outlet)
            else:
                written = answer.without_model(request, gathered)
            with STAGE_SECONDS.labels("store").time():
                return written.reply, await store.save_reply(services, request, audience, written)
        except OutdatedError:
            continue
        except ModelError as error:
            return Reply(f"Sorry, {error}. Please try again later."), None
    return Reply("Something was edited or erased while I was answering. Please ask again."), None


async def _ask(
    services: Services,
    model: ChatModel,
    request: Request,
    reader: Reader,
    gathered: Context,
    files: Files,
    outlet: Outlet,
) -> Answer:
    """Lay out the prompt and have it answered, leaving more out each time that the provider rejects it."""
    attempt = Attempt(gathered.without(services.rejected_turns), services.settings.prompt_tokens)
    while True:
        laid_out = prompt.build(services.settings, request, attempt.context, files, attempt.tokens)
        try:
            written = await answer.by_model(services, model, request, reader, laid_out, outlet)
        except PromptRejectedError as error:
            if not (smaller := attempt.after(error, laid_out.messages)):
                services.rejected_turns.update(dict.fromkeys({gathered.message.id} - {0}))
                raise
            attempt = smaller
        else:
            services.rejected_turns.update(dict.fromkeys(attempt.suspects - {0}))
            return written
