"""What a person sees before anything is forgotten. Only a button on one of these erases."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.events import Item, Option, Picker, Reply
from bot.replies import actions, buttons, lists
from bot.replies.actions import CANCEL_BUTTON, Forget, PreviewPage
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import counted, one_line
from memory import reminders
from memory.erasure import Erasure, forgetting
from memory.recall.reader import Reader
from memory.records import Fact, Memory, Note, Turn
from memory.reminders import Reminder
from memory.store.database import Database

RESTORABLE_PAGE = 8  # Each has two buttons, and a reply at most 20.


async def of_everything(database: Database, request: Request, owned: Sequence[Memory]) -> Reply:
    choices = [actions.FORGET_ALL.button("Forget", None, final=True, danger=True), CANCEL_BUTTON]
    waiting = await reminders.of_person(database, request.person.key)
    text = (
        f"Forget all I have about you ({_tally(owned, waiting)}) and my replies to you? It cannot be undone."
    )
    return Reply(text, buttons=await buttons.offer(database, request, choices), memories=owned)


async def of_matches(
    database: Database,
    erasure: Erasure,
    request: Request,
    reader: Reader,
    matches: Sequence[Memory],
    words: str = "",
    left_out: tuple[int, ...] = (),
    page: int = 1,
) -> Reply:
    """Return the preview of forgetting these memories, with the facts, reminders and replies that would go too."""
    spared = await forgetting.spared_by(database, left_out)
    chosen = [memory for memory in matches if memory.id not in spared]
    ids = [memory.id for memory in chosen]
    also = await erasure.preview(request.person, ids, words)
    if left_out and not (chosen or also.reminders):
        return Reply("You left everything out, so nothing was forgotten.")
    if not (chosen or also.reminders):
        return Reply("I have nothing like that to forget. /forget <words> searches all that I have of yours.")
    shown = [*chosen, *await reader.by_ids(also.facts_too)]
    lines = [f"Forget {_tally(shown, also.reminders)}? It cannot be undone."]
    if left_out:
        lines.append(await _about_spared(database, request, ids, [m for m in matches if m.id in spared]))
    choices = [
        actions.FORGET_MATCHES.button("Forget", Forget(ids, words, False, left_out), final=True, danger=True)
    ]
    if also.replies:
        lines.append(
            f"Forget also erases {counted(also.replies, 'reply', 'replies')} of mine that may draw on that."
        )
    if also.replies > 1:
        lines.append(
            "Forget narrowly erases only my answers to it and those that repeat it, and could miss a hint."
        )
        choices.append(
            actions.FORGET_MATCHES.button(
                "Forget narrowly", Forget(ids, words, True, left_out), final=True, danger=True
            )
        )
    everything: list[Reminder | Memory] = [*also.reminders, *shown]
    listed, page, beside = lists.paged(everything, page)
    if beside:
        lines.append(f"This is page {page} of {math.ceil(len(everything) / lists.PAGE)}.")
    here = [one for one in listed if not isinstance(one, Reminder)]
    numbers = _numbers(request, [*matches, *shown[len(chosen) :]], len(also.reminders))
    items = [
        replace(item, label=f"{numbers[memory.id]}.")
        for memory, item in zip(here, lists.as_items(request, here), strict=True)
    ]
    options = [Option(item.label, item.text, str(m.id)) for m, item in zip(here, items, strict=True)]
    waiting = [one for one in listed if isinstance(one, Reminder)]
    # These use up the preview too, or its Forget would still take what has been left out since.
    state = PreviewPage([memory.id for memory in matches], words, left_out, page)
    choices.append(CANCEL_BUTTON)
    choices += [
        actions.PREVIEW_PAGE.button(label, state._replace(page=to), final=True) for label, to in beside
    ]
    choices.append(actions.PREVIEW_PAGE.button("Leave out", state, final=True))
    *offered, pick = await buttons.offer(database, request, choices, holds_text=bool(words))
    return Reply(
        " ".join(lines),
        items=[*reminder_items(request, waiting, (page - 1) * lists.PAGE + 1), *items],
        buttons=offered,
        picker=Picker(pick.id, pick.label, options) if options and len(shown) > 1 else None,
        memories=shown,
    )


async def _about_spared(
    database: Database, request: Request, ids: list[int], spared: Sequence[Memory]
) -> str:
    going = (await forgetting.make_plan(database, request.person, ids, set())).ids
    said = f"Left out: {_tally(spared)}."
    if tied := [memory for memory in spared if memory.id in going]:
        said += f" Of those, {_tally(tied)} will go all the same, as part of something that is still listed."
    return said


def _numbers(request: Request, listed: Sequence[Memory], after: int) -> dict[int, int]:
    """Return each memory's number by its id: in a list of facts alone their own, and otherwise its position."""
    own = {memory.id: number for memory in listed if (number := lists.number_of(request, memory))}
    if len(own) == len(listed) and not after:
        return own
    return {memory.id: position for position, memory in enumerate(listed, after + 1)}


async def of_closest(database: Database, request: Request, closest: Sequence[Memory]) -> Reply:
    if not closest:
        return Reply("Nothing of yours matches those words, so nothing was forgotten.")
    return Reply(
        "Nothing of yours has all those words, so nothing was forgotten. These come closest:",
        items=lists.as_items(request, closest),
        buttons=await buttons.offer(database, request, [*_one_button_each(request, closest), CANCEL_BUTTON]),
        memories=closest,
    )


async def forgettable_page(
    database: Database,
    request: Request,
    heading: str,
    listed: Sequence[Memory],
    page: int,
    turn_to: Callable[[str, int], Choice],
    *,
    restorable: bool = False,
) -> Reply:
    """Return one page of memories, with a button to forget each of the person's own."""
    size = RESTORABLE_PAGE if restorable else lists.PAGE
    shown, page, beside = lists.paged(listed, page, size)
    first = (page - 1) * size + 1
    choices = _one_button_each(request, shown, first)
    if restorable:
        choices += [
            actions.RESTORE.button(f"Restore {number}", m.id) for number, m in enumerate(shown, first)
        ]
    choices += [turn_to(label, to) for label, to in beside]
    items = lists.as_items(request, shown, first)
    return Reply(
        heading, items=items, buttons=await buttons.offer(database, request, choices), memories=listed
    )


def reminder_items(request: Request, shown: Sequence[Reminder], first: int = 1) -> list[Item]:
    return [
        Item(
            f"{number}.",
            one_line(one.text, lists.ITEM_CHARACTERS),
            f"reminder for {one.due.astimezone(request.timezone):%a %Y-%m-%d %H:%M}"
            + (", which I could not send by DM" if one.undeliverable else ""),
        )
        for number, one in enumerate(shown, first)
    ]


def _one_button_each(request: Request, shown: Sequence[Memory], first: int = 1) -> list[Choice]:
    return [
        actions.FORGET.button(f"Forget {number}", [memory.id], danger=True)
        for number, memory in enumerate(shown, first)
        if memory.owner == request.person.key
    ]


def _tally(shown: Sequence[Memory], waiting: Sequence[Reminder] = ()) -> str:
    kinds = Counter(memory.kind for memory in shown)
    parts = [
        counted(kinds[kind], noun)
        for kind, noun in ((Fact.kind, "fact"), (Turn.kind, "message"), (Note.kind, "note"))
        if kinds[kind]
    ]
    if waiting:
        parts.append(counted(len(waiting), "reminder"))
    return " and ".join(parts) or "no facts or messages"
