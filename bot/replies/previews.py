"""What a person sees before anything is forgotten. Only a button on one of these erases."""

from collections import Counter
from collections.abc import Callable, Sequence

from bot.events import Reply
from bot.replies import actions, buttons, lists
from bot.replies.actions import CANCEL_BUTTON
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import counted
from memory.records import Fact, Memory, Turn
from memory.store.database import Database


async def of_everything(database: Database, request: Request, owned: Sequence[Memory]) -> Reply:
    choices = [actions.FORGET_ALL.button("Forget", None, final=True, danger=True), CANCEL_BUTTON]
    text = f"Forget all I have about you ({_tally(owned)}) and my replies to you? It cannot be undone."
    return Reply(text, buttons=await buttons.offer(database, request, choices), memories=owned)


async def of_matches(database: Database, request: Request, matches: Sequence[Memory]) -> Reply:
    if not matches:
        return Reply("I have nothing like that to forget. /forget <words> searches all that I have of yours.")
    forget = actions.FORGET.button("Forget", [memory.id for memory in matches], final=True, danger=True)
    more = f" Here are the first {lists.PAGE}." if len(matches) > lists.PAGE else ""
    return Reply(
        f"Forget {_tally(matches)}? It cannot be undone.{more}",
        items=lists.as_items(request, matches[: lists.PAGE]),
        buttons=await buttons.offer(database, request, [forget, CANCEL_BUTTON]),
        memories=matches,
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
) -> Reply:
    """Return one page of memories, with a button to forget each of the person's own."""
    shown, page, beside = lists.paged(listed, page)
    first = (page - 1) * lists.PAGE + 1
    choices = [*_one_button_each(request, shown, first), *(turn_to(label, to) for label, to in beside)]
    items = lists.as_items(request, shown, first)
    return Reply(
        heading, items=items, buttons=await buttons.offer(database, request, choices), memories=listed
    )


def _one_button_each(request: Request, shown: Sequence[Memory], first: int = 1) -> list[Choice]:
    return [
        actions.FORGET.button(f"Forget {number}", [memory.id], danger=True)
        for number, memory in enumerate(shown, first)
        if memory.owner == request.person.key
    ]


def _tally(shown: Sequence[Memory]) -> str:
    kinds = Counter(memory.kind for memory in shown)
    parts = [
        counted(kinds[kind], noun)
        for kind, noun in ((Fact.kind, "fact"), (Turn.kind, "message"))
        if kinds[kind]
    ]
    return " and ".join(parts) or "no facts or messages"
