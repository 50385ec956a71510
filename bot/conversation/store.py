"""Answers one message: gather its context, ask the model, keep the reply with its receipt."""

from collections.abc import Callable
from dataclasses import replace

from bot.conversation import attachments, context, reply_cache
from bot.conversation.answer import OutdatedError, Writing, check
from bot.conversation.attachments import Files
from bot.conversation.prompt import Context, Prompt
from bot.events import Draft, Message, Reply
from bot.llm.chat import ModelError
from bot.metrics import STAGE_SECONDS
from bot.request import Request
from bot.text.wording import one_line
from memory.audience import Audience
from memory.records import Role, Turn
from memory.store import people, receipts, turns

BOT_NAME = "Confidant"
LISTED_MATCHES = 3
CLIPPED = "I had room for only the start and the end of a long file."


async def answer(
    request: Request, message: Message, turn: Turn, show: Callable[[Draft], None] = lambda _: None
) -> tuple[Reply, Turn | None]:
    """The reply, and the turn that it was stored as."""
    files = await attachments.read(message.attachments) if request.services.model else Files()
    for _ in range(2):
        try:
            return await _compose(request, message, turn, files, show)
        except OutdatedError:
            continue
        except ModelError as error:
            return Reply(f"Sorry, {error}. Please try again later."), None
    return Reply("Something was edited or erased while I was answering. Please ask again."), None


async def _compose(
    request: Request, message: Message, turn: Turn, files: Files, show: Callable[[Draft], None]
) -> tuple[Reply, Turn | None]:
    services, settings = request.services, request.services.settings
    with STAGE_SECONDS.labels("recall").time():
        audience = await request.audience()
        gathered = await context.gather(request, message, turn, audience)
    if not services.model:
        used = Context(message=turn, profile=gathered.profile, recalled=gathered.recalled[:LISTED_MATCHES])
        text = _listing(used) + ("\nWithout a model I cannot read files." if message.attachments else "")
        return Reply(text, memories=used.memories), await _keep(request, audience, used, text)
    prompt = Prompt(
        gathered,
        persona=request.persona,
        timezone=settings.timezone,
        tokens=settings.prompt_tokens,
        files=files.texts,
    )
    used, notes = prompt.context, [*files.notes, *([CLIPPED] if prompt.clipped_files else [])]
    cache_key = (
        await reply_cache.key(request, used)
        if settings.reply_cache_seconds and not message.attachments
        else None
    )
    if cache_key and (cached := await reply_cache.find(request, audience, cache_key)):
        # Listed in the receipt, so that whatever erases the first reply erases its copy.
        text, used, cache_key = cached.text, replace(used, recent=[*used.recent, cached]), None
    else:
        with STAGE_SECONDS.labels("model").time():
            text, mishaps = await Writing(request, services.model, prompt, audience, show).write(files.images)
        notes += mishaps
    text += "".join(f"\n\n*({note})*" for note in notes)
    with STAGE_SECONDS.labels("store").time():
        stored = await _keep(request, audience, used, text)
    if cache_key and stored and not notes:
        await services.shared.cache_reply(cache_key, stored.id)
    return Reply(text, markdown=True, memories=used.memories), stored


def _listing(used: Context) -> str:
    if not used.memories:
        return "No model is set, so I can only show what I remember, and nothing matches yet."
    # A fact learned with no model has the same words as its message.
    lines = dict.fromkeys(f"• {one_line(memory.text, 300)}" for memory in used.memories)
    return "\n".join(["No model is set, so here is what I remember:", *lines])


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
    async with request.database.write(concurrent=True) as transaction:
        await check(transaction, audience, used)
        if not used.message.id or await people.has_paused(transaction, request.person.key):
            return None
        reply = await turns.add(transaction, reply)
        await receipts.add(transaction, reply.id, (m.id for m in used.stored), {m.id for m in used.memories})
    request.services.uses.count(used.recalled)
    return reply
