"""Forgetting: always a preview first, and erasure only at the press of a button."""

from bot.commands.spec import Argument, CommandSpec, handles
from bot.events import Reply
from bot.replies import actions, previews
from bot.replies.actions import Forget
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted
from memory import reminders

CLOSEST = 3


async def forget(services: Services, request: Request, words: str) -> Reply:
    if words.lower().strip("\"'“”.! ") in ("all", "everything"):
        return await _preview_all(services, request, None)
    reader = services.private_reader(request)
    dropped = words.strip() and services.held_turns.forget(request.person, words)
    matches = await reader.own_containing(words)
    if matches or await reminders.matching(services.database, request.person.key, words):
        return await services.preview_forgetting(request, matches, words)
    if dropped:
        return Reply("Forgotten. That was said off the record, so it was never stored.")
    found = await services.recall.search(reader, words, request.now, limit=30)
    own = [memory for memory in found if memory.owner == request.person.key]
    return await previews.of_closest(services.database, request, own[:CLOSEST])


async def _preview_all(services: Services, request: Request, _: None) -> Reply:
    owned = await services.private_reader(request).own_memories()
    return await previews.of_everything(services.database, request, owned)


async def _preview(services: Services, request: Request, ids: list[int]) -> Reply:
    return await services.preview_forgetting(request, await services.private_reader(request).by_ids(ids))


async def _erase(services: Services, request: Request, ids: list[int]) -> Reply:
    return await _erase_matches(services, request, Forget(ids, "", narrowly=False))


async def _erase_matches(services: Services, request: Request, wanted: Forget) -> Reply:
    if wanted.words:
        services.held_turns.forget(request.person, wanted.words)
    # More may have been said or learned since the preview.
    matches = await services.private_reader(request).own_containing(wanted.words) if wanted.words else []
    ids = {*wanted.ids, *(memory.id for memory in matches)}
    waiting = await reminders.matching(services.database, request.person.key, wanted.words)
    cancelled = (
        await services.erasure.forget_reminders(request.person, [one.id for one in waiting]) if waiting else 0
    )
    also = counted(cancelled, "reminder")
    if not (count := await services.erasure.forget(request.person, ids, narrowly=wanted.narrowly)):
        return Reply(
            f"Forgotten: {also}."
            if cancelled
            else "That was already forgotten or edited, so nothing changed."
        )
    replies = "repeated" if wanted.narrowly else "drew on"
    gone = counted(count, "memory", "memories") + (f", {also}" if cancelled else "")
    return Reply(f"Forgotten: {gone}, and my replies that {replies} that.")


async def _erase_all(services: Services, request: Request, _: None) -> Reply:
    services.held_turns.forget(request.person)
    count = await services.erasure.forget_all(request.person)
    return Reply(f"Forgotten: all {counted(count, 'memory', 'memories')} of yours, and my replies to you.")


async def _cancel(services: Services, request: Request, _: None) -> Reply:
    return Reply("Cancelled. Nothing changed.")


COMMANDS = (
    CommandSpec(
        "forget",
        'Erase your facts and messages that have these words, or "all". Asks first.',
        forget,
        (Argument("words", 'Words to look for, or "all".', suggests=True),),
    ),
)
BUTTONS = (
    handles(actions.FORGET, _erase),
    handles(actions.FORGET_MATCHES, _erase_matches),
    handles(actions.FORGET_ALL, _erase_all),
    handles(actions.CANCEL, _cancel),
    handles(actions.PREVIEW, _preview),
    handles(actions.PREVIEW_ALL, _preview_all),
)
