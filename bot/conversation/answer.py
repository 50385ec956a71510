"""Writes the answer: by the model, from the cache or, with no model, as a list of memories."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.conversation import forget_that, reuse, tools
from bot.conversation.context import Context
from bot.conversation.prompt import Prompt
from bot.events import Outlet, Reply
from bot.llm.chat import ChatMessage, ChatModel, Completion, ModelError
from bot.metrics import STAGE_SECONDS
from bot.policy.budget import Payer
from bot.request import Request
from bot.services import Services
from bot.text.wording import one_line
from memory.recall.reader import OutdatedError, Reader
from memory.records import Role

log = logging.getLogger(__name__)

LISTED_MATCHES = 3
CUT_OFF = "The answer was cut off."
NO_IMAGES = "My model would not take the image, so I answered without it."


@dataclass(frozen=True)
class Answer:
    text: str
    used: Context  # What it drew on.
    role: Role = Role.REPLY
    cache_key: str | None = None  # Set if it may be used again.

    @property
    def reply(self) -> Reply:
        return Reply(self.text, markdown=self.role is Role.REPLY, memories=self.used.memories)


def without_model(request: Request, context: Context) -> Answer:
    used = Context(
        message=context.message, profile=context.profile, recalled=context.recalled[:LISTED_MATCHES]
    )
    # A fact learned with no model has the same words as its message.
    if found := dict.fromkeys(f"• {one_line(memory.text, 300)}" for memory in used.memories):
        lines = ["No model is set, so here is what I remember:", *found]
    else:
        lines = ["No model is set, so I can only show what I remember, and nothing matches yet."]
    if request.event.attachments:
        lines.append("Without a model I cannot read files.")
    return Answer("\n".join(lines), used, Role.LISTING)


async def by_model(
    services: Services, model: ChatModel, request: Request, reader: Reader, prompt: Prompt, outlet: Outlet
) -> Answer:
    used = prompt.context
    cache_key = await reuse.key(services.settings, request, reader, used)
    if cache_key and (cached := await reuse.find(services.reply_cache, reader, cache_key)):
        # Listed in the receipt, so that whatever erases the first reply erases its copy.
        return Answer(cached.text, replace(used, recent=[*used.recent, cached]))

    async def draft(so_far: Completion) -> str:
        try:
            await reader.check(used.stored)
        except OutdatedError:
            return ""
        return so_far.draft

    async def call(messages: Sequence[ChatMessage], images: Sequence[str] = ()) -> Completion:
        await reader.check(used.stored)
        completion = await model.answer(
            messages, offered, images, lambda so_far: outlet.draft(lambda: draft(so_far))
        )
        await services.budget.spend(Payer.of(request), completion.tokens)
        return completion

    offered = [tools.SAVE_FACT] if services.settings.learns_in_the_moment and used.message.id else []
    with STAGE_SECONDS.labels("model").time():
        completion, fallback = await call(prompt.messages, prompt.images), ""
        notes = [*prompt.notes, NO_IMAGES] if completion.skipped_images else list(prompt.notes)
        if completion.calls and offered:
            outcome = await tools.run(services.learner, request.person, list(completion.calls.values()), used)
            refused = any(result["content"] == tools.NOT_SAVED for result in outcome)
            if refused or not completion.text:
                completion = await call([*prompt.messages, *outcome])
            fallback = (
                "I could not save that. /remember can." if refused else "Noted."
            )  # If it only calls again.
    if not (text := forget_that.without_false_claims(completion.text) or fallback):
        log.warning("The model returned no text.")
        raise ModelError("the model returned no answer")
    if completion.text and completion.cut_off:
        notes.append(CUT_OFF)
    return Answer(
        text + "".join(f"\n\n*({note})*" for note in notes), used, cache_key=None if notes else cache_key
    )
