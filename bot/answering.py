"""Answers one message: gather its context, ask the model, keep the reply with its receipt."""

from dataclasses import replace

from bot import context, forget_that, reply_cache
from bot.events import Message, Reply
from bot.learning import tool
from bot.model import ChatModel, ModelError
from bot.prompt import Context, Prompt
from bot.request import Request
from bot.wording import one_line
from memory.audience import Audience
from memory.records import Role, Turn
from memory.store import memories, people, receipts, turns
from memory.store.database import Reader

BOT_NAME = "Confidant"
LISTED_MATCHES = 3
CUT_OFF = "\n\n*(The answer was cut off.)*"


class OutdatedError(Exception):
    """Something in the prompt has been erased or narrowed."""


async def answer(request: Request, message: Message, turn: Turn) -> tuple[Reply, Turn | None]:
    """The reply, and the turn that it was stored as."""
    for _ in range(2):
        try:
            return await _compose(request, message, turn)
        except OutdatedError:
            continue
        except ModelError as error:
            return Reply(f"Sorry, {error}. Please try again later."), None
    return Reply("Something was edited or erased while I was answering. Please ask again."), None


async def _compose(request: Request, message: Message, turn: Turn) -> tuple[Reply, Turn | None]:
    services, settings = request.services, request.services.settings
    audience = await request.audience()
    gathered = await context.gather(request, message, turn, audience)
    if not services.model:
        used = Context(message=turn, profile=gathered.profile, recalled=gathered.recalled[:LISTED_MATCHES])
        text = _listing(used)
        return Reply(text, memories=used.memories), await _keep(request, audience, used, text)
    prompt = Prompt(
        gathered, persona=settings.persona, timezone=settings.timezone, tokens=settings.prompt_tokens
    )
    used = prompt.context
    cache_key = (
        await reply_cache.key(request, used, settings.persona) if settings.reply_cache_seconds else None
    )
    if cache_key and (cached := await reply_cache.find(request, audience, cache_key)):
        # Listed in the receipt, so that whatever erases the first reply erases its copy.
        text, used, cache_key = cached.text, replace(used, recent=[*used.recent, cached]), None
    else:
        text = await _ask_model(request, services.model, prompt, audience)
    stored = await _keep(request, audience, used, text)
    if cache_key and stored and not text.endswith(CUT_OFF):
        await services.shared.cache_reply(cache_key, stored.id)
    return Reply(text, markdown=True, memories=used.memories), stored


async def _ask_model(request: Request, model: ChatModel, prompt: Prompt, audience: Audience) -> str:
    used = prompt.context
    tools = [tool.SAVE_FACT] if request.services.settings.learns_in_the_moment and used.message.id else []
    await _check(request.database, audience, used)
    completion = await model.answer(prompt.messages, tools)
    if completion.calls and tools:
        outcome = await tool.run(request.services, list(completion.calls.values()), used)
        refused = any(result["content"] == tool.NOT_SAVED for result in outcome)
        if refused or not completion.text:
            await _check(request.database, audience, used)
            completion = await model.answer([*prompt.messages, *outcome], tools)
        if not completion.text:  # It only called the tool again.
            return "I could not save that. /remember can." if refused else "Noted."
    if not completion.text:
        raise ModelError("the model returned no answer")
    return forget_that.without_false_claims(completion.text) + (CUT_OFF if completion.cut_off else "")


def _listing(used: Context) -> str:
    if not used.memories:
        return "No model is set, so I can only show what I remember, and nothing matches yet."
    # A fact learned with no model has the same words as its message.
    lines = dict.fromkeys(f"• {one_line(memory.text, 300)}" for memory in used.memories)
    return "\n".join(["No model is set, so here is what I remember:", *lines])


async def _check(sql: Reader, audience: Audience, used: Context) -> None:
    held = {memory.id for memory in used.stored}
    now = await memories.by_ids(sql, held)
    if len(now) < len(held) or not all(m.id == used.message.id or audience.may_hear(m) for m in now):
        raise OutdatedError


async def _keep(request: Request, audience: Audience, used: Context, text: str) -> Turn | None:
    role = Role.REPLY if request.services.model else Role.LISTING
    reply = Turn(
        **request.origin,
        **request.to_do(role),
        text=text,
        owner=None,
        speaker=BOT_NAME,
        role=role,
        parent_id=used.message.id,
        answers=request.person.key,
    )
    async with request.database.write() as transaction:
        await _check(transaction, audience, used)
        if not used.message.id or await people.has_paused(transaction, request.person.key):
            return None
        reply = await turns.add(transaction, reply)
        await receipts.add(transaction, reply.id, (m.id for m in used.stored), {m.id for m in used.memories})
    request.services.uses.count(used.recalled)
    return reply
