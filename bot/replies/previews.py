"""What a person sees before anything is forgotten. Only a button on one of these erases."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.events import Item, Option, Picker, Reply
from bot.replies import actions, buttons, lists
from bot.replies.actions import CANCEL_BUTTON, Forget, PreviewPage
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text import counts, wording
from bot.text.translation import N_, plural, tr
from bot.text.wording import one_line
from memory import reminders
from memory.erasure import Erasure, forgetting
from memory.recall.reader import Reader
from memory.records import Fact, Memory, Note, Turn
from memory.reminders import Reminder
from memory.store.database import Database

RESTORABLE_PAGE = 8  # Each has two buttons, and a reply at most 20.


async def of_everything(database: Database, request: Request, owned: Sequence[Memory]) -> Reply:
    choices = [actions.FORGET_ALL.button(N_("Forget"), None, final=True, danger=True), CANCEL_BUTTON]
    waiting = await reminders.of_person(database, request.person.key)
    text = tr(
        "Forget all I have about you ({things}) and my replies to you? It cannot be undone.",
        things=_tally(owned, waiting),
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
        return Reply(tr("You left everything out, so nothing was forgotten."))
    if not (chosen or also.reminders):
        return Reply(
            tr("I have nothing like that to forget. /forget <words> searches all that I have of yours.")
        )
    shown = [*chosen, *await reader.by_ids(also.facts_too)]
    lines = [tr("Forget {things}? It cannot be undone.", things=_tally(shown, also.reminders))]
    if left_out:
        lines.append(await _about_spared(database, request, ids, [m for m in matches if m.id in spared]))
    choices = [
        actions.FORGET_MATCHES.button(
            N_("Forget"), Forget(ids, words, False, left_out), final=True, danger=True
        )
    ]
    if also.replies:
        lines.append(
            plural(
                "Forget also erases {count} reply of mine that may draw on that.",
                "Forget also erases {count} replies of mine that may draw on that.",
                also.replies,
            )
        )
    if also.replies > 1:
        lines.append(
            tr(
                "Forget narrowly erases only my answers to it and those that repeat it, and could miss a hint."
            )
        )
        choices.append(
            actions.FORGET_MATCHES.button(
                N_("Forget narrowly"), Forget(ids, words, True, left_out), final=True, danger=True
            )
        )
    everything: list[Reminder | Memory] = [*also.reminders, *shown]
    listed, page, beside = lists.paged(everything, page)
    if beside:
        lines.append(tr("This is {position}.", position=lists.position(page, len(everything))))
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
    choices.append(actions.PREVIEW_PAGE.button(N_("Leave out"), state, final=True))
    *offered, pick = await buttons.offer(database, request, choices, holds_text=bool(words))
    return Reply(
        wording.sentences(*lines),
        items=[*reminder_items(request, waiting, (page - 1) * lists.PAGE + 1), *items],
        buttons=offered,
        picker=Picker(pick.id, pick.label, options, pick.english) if options and len(shown) > 1 else None,
        memories=shown,
    )


async def _about_spared(
    database: Database, request: Request, ids: list[int], spared: Sequence[Memory]
) -> str:
    going = (await forgetting.make_plan(database, request.person, ids, set())).ids
    said = tr("Left out: {things}.", things=_tally(spared))
    if tied := [memory for memory in spared if memory.id in going]:
        anyway = tr(
            "Of those, {things} will go all the same, as part of something that is still listed.",
            things=_tally(tied),
        )
        return wording.sentences(said, anyway)
    return said


def _numbers(request: Request, listed: Sequence[Memory], after: int) -> dict[int, int]:
    """Return each memory's number by its id: in a list of facts alone their own, and otherwise its position."""
    own = {memory.id: number for memory in listed if (number := lists.number_of(request, memory))}
    if len(own) == len(listed) and not after:
        return own
    return {memory.id: position for position, memory in enumerate(listed, after + 1)}


async def of_closest(database: Database, request: Request, closest: Sequence[Memory]) -> Reply:
    if not closest:
        return Reply(tr("Nothing of yours matches those words, so nothing was forgotten."))
    return Reply(
        tr("Nothing of yours has all those words, so nothing was forgotten. These come closest:"),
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
            actions.RESTORE.button(N_("Restore {number}"), m.id, number=number)
            for number, m in enumerate(shown, first)
        ]
    choices += [turn_to(label, to) for label, to in beside]
    items = lists.as_items(request, shown, first)
    return Reply(
        heading, items=items, buttons=await buttons.offer(database, request, choices), memories=listed
    )


def reminder_items(request: Request, shown: Sequence[Reminder], first: int = 1) -> list[Item]:
    def detail(reminder: Reminder) -> str:
        due = reminder.due.astimezone(request.timezone)
        when = f"{wording.weekday(due, short=True)} {wording.day_and_time(due)}"
        if reminder.undeliverable:
            return tr("reminder for {when}, which I could not send by DM", when=when)
        return tr("reminder for {when}", when=when)

    return [
        Item(
            f"{number}.",
            one_line(one.text, lists.ITEM_CHARACTERS),
            detail(one),
        )
        for number, one in enumerate(shown, first)
    ]


def _one_button_each(request: Request, shown: Sequence[Memory], first: int = 1) -> list[Choice]:
    return [
        actions.FORGET.button(N_("Forget {number}"), [memory.id], danger=True, number=number)
        for number, memory in enumerate(shown, first)
        if memory.owner == request.person.key
    ]


def _tally(shown: Sequence[Memory], waiting: Sequence[Reminder] = ()) -> str:
    kinds = Counter(memory.kind for memory in shown)
    parts = [
        count(kinds[kind])
        for kind, count in (
            (Fact.kind, counts.facts),
            (Turn.kind, counts.messages),
            (Note.kind, counts.notes),
        )
        if kinds[kind]
    ]
    if waiting:
        parts.append(counts.reminders(len(waiting)))
    return wording.listed(parts) or tr("no facts or messages")
