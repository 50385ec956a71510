"""Forgetting: always a preview first, and erasure only at the press of a button."""

import asyncio
from dataclasses import replace
from datetime import datetime

from bot.commands import selection
from bot.commands.spec import Argument, CommandSpec, handles
from bot.events import Press, Reply
from bot.replies import actions, buttons, previews
from bot.replies.actions import CANCEL_BUTTON, Forget, PreviewPage
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted
from memory import reminders
from memory.erasure import forgetting
from memory.records import Fact, Turn
from memory.store import offers

CLOSEST = 3


async def forget(services: Services, request: Request, words: str) -> Reply:
    if words.lower().strip("\"'“”.! ") in ("all", "everything"):
        return await _preview_all(services, request, None)
    first, _, rest = words.partition(" ")
    if first.lower() == "before" and (
        day := await asyncio.to_thread(selection.full_date, rest.strip(), request.now)
    ):
        return await _preview_older(services, request, day)
    reader = services.private_reader(request)
    dropped = words.strip() and services.held_turns.forget(request.person, words)
    matches = await reader.own_containing(words)
    if matches or await reminders.matching(services.database, request.person.key, words):
        return await services.preview_forgetting(request, matches, words)
    if await offers.undo_holds(services.database, request.person.key, words):
        choices = [actions.FORGET_HELD_TEXT.button("Forget", None, final=True, danger=True), CANCEL_BUTTON]
        return Reply(
            "Only an Undo button still holds those words. Forget what your Undo buttons hold?",
            buttons=await buttons.offer(services.database, request, choices),
        )
    if dropped:
        return Reply("Forgotten. That was said off the record, so it was never stored.")
    found = await services.recall.search(reader, words, request.now, limit=30)
    own = [memory for memory in found if memory.owner == request.person.key]
    return await previews.of_closest(services.database, request, own[:CLOSEST])


async def _preview_older(services: Services, request: Request, day: datetime) -> Reply:
    owned = await services.private_reader(request).own_memories()
    if not (older := [m for m in owned if isinstance(m, Fact | Turn) and m.at < day]):
        return Reply(f"I have no facts or messages of yours from before {day.date()}.")
    preview = await services.preview_forgetting(request, older)
    return replace(preview, text=f"From before {day.date()}: {preview.text}")


async def _preview_page(services: Services, request: Request, state: PreviewPage) -> Reply:
    picked = request.event.picked if isinstance(request.event, Press) else ()
    left_out = (*state.left_out, *map(int, picked))
    reader = services.private_reader(request)
    found = {memory.id: memory for memory in await reader.by_ids(state.ids)}
    matches = [found[one] for one in state.ids if one in found]
    return await previews.of_matches(
        services.database, services.erasure, request, reader, matches, state.words, left_out, state.page
    )


async def _erase_held_text(services: Services, request: Request, _: None) -> Reply:
    await services.erasure.forget_held_text(request.person)
    return Reply("Forgotten: the text that your Undo buttons held.")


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
    ids -= await forgetting.spared_by(services.database, wanted.left_out)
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
        'Erase your facts and messages that have these words, or "before <date>", or "all". Asks first.',
        forget,
        (Argument("words", 'Words to look for, "before 2025-03-01", or "all".', suggests=True),),
    ),
)
BUTTONS = (
    handles(actions.FORGET, _erase),
    handles(actions.FORGET_MATCHES, _erase_matches),
    handles(actions.FORGET_ALL, _erase_all),
    handles(actions.CANCEL, _cancel),
    handles(actions.PREVIEW, _preview),
    handles(actions.PREVIEW_PAGE, _preview_page),
    handles(actions.FORGET_HELD_TEXT, _erase_held_text),
    handles(actions.PREVIEW_ALL, _preview_all),
)
