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
from bot.text import counts, wording
from bot.text.translation import N_, plural, tr
from memory.lifecycle import forgetting
from memory.lifecycle.erasure import Way
from memory.lifecycle.matching import matcher
from memory.lifecycle.selections import Chosen, Everything
from memory.records import Fact, Turn
from memory.store import offers
from memory.words import fold

CLOSEST = 3


async def forget(services: Services, request: Request, words: str) -> Reply:
    if fold(words).strip("\"'“”«»「」.!。 ") in ("all", "everything", fold(tr("everything"))):
        return await _preview_all(services, request, None)
    first, _, rest = words.partition(" ")
    if first.lower() == "before" and (
        day := await asyncio.to_thread(selection.full_date, rest.strip(), request.now)
    ):
        return await _preview_older(services, request, day)
    database, reader = services.database, services.private_reader(request)
    ids = await forgetting.holding_words(database, request.person, words)
    if ids or await forgetting.reminders_holding(database, request.person, words):
        return await previews.of_matches(database, request, reader, PreviewPage(ids, words))
    # Nothing stored is at stake, so what is held off the record, or is yet to be read, goes with no question.
    dropped = (await services.erasure.erase(Chosen(request.person, words=words))).unstored
    if any(map(matcher(words), await offers.texts_of_undos(database, request.person.key))):
        choices = [
            actions.FORGET_HELD_TEXT.button(N_("Forget"), None, final=True, danger=True),
            CANCEL_BUTTON,
        ]
        return Reply(
            tr("Only an Undo button still holds those words. Forget what your Undo buttons hold?"),
            buttons=await buttons.offer(services.database, request, choices),
        )
    if dropped:
        return Reply(tr("Forgotten. That was said off the record, so it was never stored."))
    found = await services.recall.closest(reader, words, request.now, limit=30)
    own = [memory for memory in found if memory.owner == request.person.key]
    return await previews.of_closest(services.database, request, own[:CLOSEST])


async def _preview_older(services: Services, request: Request, day: datetime) -> Reply:
    owned = await services.private_reader(request).own_memories()
    if not (older := [m for m in owned if isinstance(m, Fact | Turn) and m.at < day]):
        return Reply(tr("I have no facts or messages of yours from before {day}.", day=wording.day(day)))
    preview = await services.preview_forgetting(request, older)
    return replace(
        preview, text=tr("From before {day}: {question}", day=wording.day(day), question=preview.text)
    )


async def _preview_page(services: Services, request: Request, state: PreviewPage) -> Reply:
    picked = request.event.picked if isinstance(request.event, Press) else ()
    state = state._replace(left_out=(*state.left_out, *previews.left_out_by(picked)))
    return await previews.of_matches(services.database, request, services.private_reader(request), state)


async def _erase_held_text(services: Services, request: Request, _: None) -> Reply:
    await services.erasure.erase(Chosen(request.person, held_text=True))
    return Reply(tr("Forgotten: the text that your Undo buttons held."))


async def _preview_all(services: Services, request: Request, _: None) -> Reply:
    owned = await services.private_reader(request).own_memories()
    return await previews.of_everything(services.database, request, owned)


async def _preview(services: Services, request: Request, ids: list[int]) -> Reply:
    return await services.preview_forgetting(request, await services.private_reader(request).by_ids(ids))


async def _erase(services: Services, request: Request, ids: list[int]) -> Reply:
    """Forget what a list showed, or first ask, if more of the person's would go with it."""
    preview = await forgetting.preview(services.database, Chosen(request.person, ids))
    if preview.reminders or preview.going - set(ids):
        return await _preview(services, request, ids)
    return await _erase_matches(services, request, Forget(ids, "", narrowly=False))


async def _erase_matches(services: Services, request: Request, wanted: Forget) -> Reply:
    database, person = services.database, request.person
    # More may have been said or learned since the preview.
    ids = {*wanted.ids, *await forgetting.holding_words(database, person, wanted.words)}
    chosen = await previews.chosen_in(database, person, ids, wanted.words, wanted.left_out)
    count, cancelled, _ = await services.erasure.erase(chosen, Way.NARROW if wanted.narrowly else Way.FULL)
    if not (count or cancelled):
        return Reply(tr("That was already forgotten or edited, so nothing changed."))
    if not count:
        return Reply(tr("Forgotten: {things}.", things=counts.reminders(cancelled)))
    gone = counts.memories(count) + (f", {counts.reminders(cancelled)}" if cancelled else "")
    if wanted.narrowly:
        return Reply(tr("Forgotten: {things}, and my replies that repeated that.", things=gone))
    return Reply(tr("Forgotten: {things}, and my replies that drew on that.", things=gone))


async def _erase_all(services: Services, request: Request, _: None) -> Reply:
    count = (await services.erasure.erase(Everything(request.person))).memories
    return Reply(
        plural(
            "Forgotten: all {count} memory of yours, and my replies to you.",
            "Forgotten: all {count} memories of yours, and my replies to you.",
            count,
        )
    )


async def _cancel(services: Services, request: Request, _: None) -> Reply:
    return Reply(tr("Cancelled. Nothing changed."))


COMMANDS = (
    CommandSpec(
        "forget",
        N_('Erase your facts and messages that have these words, or "before <date>", or "all". Asks first.'),
        forget,
        (Argument(N_("words"), N_('Words to look for, "before 2025-03-01", or "all".'), suggests=True),),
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
