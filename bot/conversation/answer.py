"""Writes the answer: by the model, from the cache or, with no model, as a list of memories."""

import logging
from dataclasses import dataclass, replace

from bot.conversation import false_claims, reuse
from bot.conversation.context import Context
from bot.conversation.links import Links
from bot.conversation.periods import Period
from bot.conversation.prompt import Prompt
from bot.conversation.tool_loop import ToolLoop
from bot.conversation.tools import Toolbox
from bot.events import Outlet, Reply
from bot.llm.chat import ChatModel
from bot.llm.errors import ModelError
from bot.metrics import STAGE_SECONDS
from bot.replies.lists import shown_text
from bot.request import Request
from bot.services import Services
from bot.text import wording
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.kinds.reminders import Reminder
from memory.recall.reader import Reader
from memory.records import Role, Turn

log = logging.getLogger(__name__)

LISTED_MATCHES = 3
LISTED_LINES = 40
CUT_OFF = N_("The answer was cut off.")
ONLY_THOUGHTS = N_("the model used up CONFIDANT_MAX_OUTPUT_TOKENS on thinking, so an admin must raise that")
NO_IMAGES = N_("My model would not take the image, so I answered without it.")


@dataclass(frozen=True)
class Answer:
    text: str
    used: Context  # What it drew on.
    role: Role = Role.REPLY
    cache_key: str | None = None  # Set if it may be used again.
    unsteered: bool = False  # The model read no words but the person's own.

    @property
    def reply(self) -> Reply:
        return Reply(self.text, markdown=self.role is Role.REPLY, memories=self.used.memories)


def without_model(request: Request, context: Context) -> Answer:
    if context.period:
        return _listed_period(request, context.message, context.period)
    used = Context(
        message=context.message, profile=context.profile, recalled=context.recalled[:LISTED_MATCHES]
    )
    # A fact learned with no model has the same words as its message.
    if found := dict.fromkeys(f"• {shown_text(memory, 300)}" for memory in used.memories):
        lines = [tr("No model is set, so here is what I remember:"), *found]
    else:
        lines = [tr("No model is set, so I can only show what I remember, and nothing matches yet.")]
    if request.event.attachments:
        lines.append(tr("Without a model I cannot read files."))
    return Answer("\n".join(lines), used, Role.LISTING)


def _listed_period(request: Request, message: Turn, period: Period) -> Answer:
    period = period.only(period.lines[-LISTED_LINES:])
    lines = (
        f"{wording.day_and_time(turn.at.astimezone(request.timezone))} "
        f"{one_line(turn.speaker, 40)}: {shown_text(turn, 150)}"
        for turn in period.lines
    )
    text = "\n".join(
        [tr("No model is set, so here is what was said:"), *lines, *period.notes(request.timezone)]
    )
    return Answer(text, Context(message=message, period=period), Role.LISTING)


async def by_model(
    services: Services,
    model: ChatModel,
    request: Request,
    reader: Reader,
    prompt: Prompt,
    outlet: Outlet,
    new_reminders: list[Reminder],
) -> Answer:
    used = prompt.context
    cache_key = await reuse.key(services.settings, request, reader, used)
    if cache_key and (cached := await reuse.find(services.reply_cache, reader, cache_key)):
        # Masking may have changed the stored text, and its own prompt may have recalled other memories.
        receipt = await reader.receipt(cached.id)
        text = Links.of(used, prompt.other_texts, receipt.recalled if receipt else ()).guarded(cached.text)
        # Listed in the receipt, so that whatever erases the first reply erases its copy.
        return Answer(text, replace(used, recent=[*used.recent, cached]), unsteered=bool(cached.unsteered))

    toolbox = Toolbox(services, request, reader, prompt, new_reminders)
    with STAGE_SECONDS.labels("model").time():
        text, last = await ToolLoop(model, services.budget, request, reader, toolbox, outlet).run(prompt)
    if not (text := false_claims.corrected(text) or toolbox.summary):
        log.warning("The model returned no text.")
        raise ModelError(
            ONLY_THOUGHTS if last.finish_reason == "length" else N_("the model returned no answer")
        )
    text, notes = toolbox.with_links(text), [*prompt.notes, *toolbox.notes]
    if last.skipped_images:
        notes.append(tr(NO_IMAGES))
    if last.text and last.cut_off:
        notes.append(tr(CUT_OFF))
    text += "".join(f"\n\n*({note})*" for note in notes)
    return Answer(
        text,
        toolbox.context,
        cache_key=None if notes or toolbox.was_used else cache_key,
        unsteered=not toolbox.may_be_steered,
    )
