"""One message's path: keep it, gather its context, ask the model, keep the reply, post it."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from bot import context, intake
from bot.events import Message, Outlet, Reply
from bot.model import ModelError
from bot.prompt import Context, Prompt
from bot.request import RefusalError, Request
from bot.services import Services
from bot.wording import one_line
from memory.audience import Audience
from memory.records import Mode, Role, Turn
from memory.store import claims, memories, receipts, turns

BOT_NAME = "Confidant"
LISTED_MATCHES = 3


class OutdatedError(Exception):
    """Something in the prompt was erased or narrowed while the model was writing."""


@dataclass
class _Line:
    """A conversation's two queues. Messages are kept at once, even while an earlier one is being answered."""

    keeping: asyncio.Lock = field(default_factory=asyncio.Lock)
    answering: asyncio.Lock = field(default_factory=asyncio.Lock)


class Conversations:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    async def handle(self, message: Message, outlet: Outlet) -> None:
        line = self._lines.setdefault(message.place.conversation_key, _Line())
        async with line.keeping:
            request = await Request.open(self._services, message)
            turn = await _admit(request, message)
        if turn and turn.role is Role.ADDRESSED:
            async with line.answering:
                await _answer(request, message, turn, outlet)


async def _admit(request: Request, message: Message) -> Turn | None:
    if request.standing.repeat or request.standing.mode is Mode.OFF:
        return None
    turn = await intake.as_turn(request, message)
    if turn.role is not Role.ADDRESSED:
        return await intake.keep(request, turn) if turn.text else None
    refusal = await request.services.rate_limit.refusal(request.person)
    if refusal or not turn.text:
        await intake.claim_only(request)
        raise RefusalError(refusal or "I'm here. Write me something, or see /memory help.")
    return await intake.keep(request, turn)


async def _answer(request: Request, message: Message, turn: Turn, outlet: Outlet) -> None:
    try:
        async with outlet.typing():
            try:
                reply, stored = await _compose(request, message, turn)
            except OutdatedError:
                reply, stored = await _compose(request, message, turn)
    except ModelError as error:
        reply, stored = (
            Reply(f"Sorry, {error}. Please try again later.", private=request.place.is_direct),
            None,
        )
    except OutdatedError:
        reply, stored = (
            Reply("My memory changed while I was answering. Please ask again.", private=False),
            None,
        )
    message_ids = await outlet.post(reply)
    async with request.database.write() as transaction:
        still_there = stored and await memories.by_ids(transaction, [stored.id])
        for message_id in message_ids:
            await claims.claim(
                transaction, turn.channel, message_id, stored.id if stored and still_there else None
            )


async def _compose(request: Request, message: Message, turn: Turn) -> tuple[Reply, Turn]:
    settings, model = request.services.settings, request.services.model
    audience = await request.audience()
    gathered = await context.gather(request, message, turn, audience)
    if model:
        prompt = Prompt(
            gathered, persona=settings.persona, timezone=settings.timezone, tokens=settings.prompt_tokens
        )
        completion = await model.answer(prompt.messages)
        used, text = (
            prompt.context,
            completion.text + ("\n\n*(The answer was cut off.)*" if completion.cut_off else ""),
        )
    else:
        used = Context(message=turn, profile=gathered.profile, recalled=gathered.recalled[:LISTED_MATCHES])
        text = _listing(used)
    stored = await _keep_reply(request, audience, used, text)
    return Reply(text, markdown=bool(model), private=request.place.is_direct, memories=used.memories), stored


def _listing(used: Context) -> str:
    if not used.memories:
        return "No model is set, so I can only show what I remember, and nothing matches yet."
    lines = [f"• {one_line(memory.text, 300)}" for memory in used.memories]
    return "\n".join(["No model is set, so here is what I remember:", *lines])


async def _keep_reply(request: Request, audience: Audience, used: Context, text: str) -> Turn:
    reply = Turn(
        **request.origin,
        text=text,
        owner=None,
        speaker=BOT_NAME,
        role=Role.REPLY if request.services.model else Role.LISTING,
        parent_id=used.message.id,
        answers=request.person.key,
    )
    held = {memory.id for memory in used.stored}
    async with request.database.write() as transaction:
        now = await memories.by_ids(transaction, held)
        if len(now) < len(held) or not all(m.id == used.message.id or audience.may_hear(m) for m in now):
            raise OutdatedError
        reply = await turns.add(transaction, reply)
        await receipts.add(transaction, reply.id, held, recalled={memory.id for memory in used.memories})
    return reply
