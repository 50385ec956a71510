"""What a person sees before anything is forgotten. Only a button on one of these erases."""

from collections import Counter
from collections.abc import Callable, Sequence

from bot.events import Item, Reply
from bot.replies import actions, buttons, lists
from bot.replies.actions import CANCEL_BUTTON, Forget
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import counted, one_line
from memory import reminders
from memory.erasure import Erasure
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
) -> Reply:
    """Return the preview of forgetting these memories, with the facts, reminders and replies that would go too."""
    ids = [memory.id for memory in matches]
    also = await erasure.preview(request.person, ids, words)
    if not (matches or also.reminders):
        return Reply("I have nothing like that to forget. /forget <words> searches all that I have of yours.")
    shown = [*matches, *await reader.by_ids(also.facts_too)]
    lines = [f"Forget {_tally(shown, also.reminders)}? It cannot be undone."]
    choices = [actions.FORGET_MATCHES.button("Forget", Forget(ids, words, False), final=True, danger=True)]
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
                "Forget narrowly", Forget(ids, words, True), final=True, danger=True
            )
        )
    items = reminder_items(request, also.reminders)
    items += lists.as_items(request, shown[: lists.PAGE], len(items) + 1)
    if len(shown) + len(also.reminders) > lists.PAGE:
        lines.append(f"Here are the first {lists.PAGE}.")
    return Reply(
        " ".join(lines),
        items=items[: lists.PAGE],
        buttons=await buttons.offer(database, request, [*choices, CANCEL_BUTTON], holds_text=bool(words)),
        memories=shown,
    )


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
