"""Has the model write one answer, showing it as it grows and running the tool if it is called."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.conversation import forget_that, tools
from bot.conversation.prompt import Context, Prompt
from bot.events import Draft
from bot.llm.chat import ChatMessage, ChatModel, Completion, ModelError
from bot.policy import budget
from bot.request import Request
from memory.audience import Audience
from memory.records import Reach
from memory.store import memories
from memory.store.database import Sql

log = logging.getLogger(__name__)

CUT_OFF = "The answer was cut off."
NO_IMAGES = "My model would not take the image, so I answered without it."


class OutdatedError(Exception):
    """Something in the prompt has been erased or narrowed."""


async def check(sql: Sql, audience: Audience, used: Context) -> None:
    held = used.stored
    now = await memories.reaches(sql, (memory.id for memory in held))
    for memory in held:
        reach = now.get(memory.id)
        if not reach or (
            reach != memory.reach and not audience.may_hear(replace(memory, reach=Reach(reach)))
        ):
            raise OutdatedError


@dataclass(frozen=True)
class Writing:
    request: Request
    model: ChatModel
    prompt: Prompt
    audience: Audience
    show: Callable[[Draft], None]

    async def write(self, images: Sequence[str]) -> tuple[str, list[str]]:
        """The answer, and what the person should be told went wrong with it."""
        services, used = self.request.services, self.prompt.context
        offered = [tools.SAVE_FACT] if services.settings.learns_in_the_moment and used.message.id else []
        completion = await self._call(self.prompt.messages, offered, images)
        mishaps = [NO_IMAGES] if completion.skipped_images else []
        if completion.calls and offered:
            outcome = await tools.run(services, list(completion.calls.values()), used)
            refused = any(result["content"] == tools.NOT_SAVED for result in outcome)
            if refused or not completion.text:
                completion = await self._call([*self.prompt.messages, *outcome], offered, ())
            if not completion.text:  # It only called the tool again.
                return "I could not save that. /remember can." if refused else "Noted.", mishaps
        if not completion.text:
            log.warning("The model returned no text.")
            raise ModelError("the model returned no answer")
        return forget_that.without_false_claims(completion.text), mishaps + [CUT_OFF] * completion.cut_off

    async def _call(
        self, messages: Sequence[ChatMessage], tools: Sequence[object], images: Sequence[str]
    ) -> Completion:
        await check(self.request.database, self.audience, self.prompt.context)
        completion = await self.model.answer(
            messages, tools, images, lambda so_far: self.show(lambda: self._draft(so_far))
        )
        await budget.spend(self.request.services, self.request.payer, completion.tokens)
        return completion

    async def _draft(self, so_far: Completion) -> str:
        try:
            await check(self.request.database, self.audience, self.prompt.context)
        except OutdatedError:
            return ""
        return so_far.draft
