"""Forgetting: always a preview first, and erasure only at the press of a button."""

from collections import Counter
from collections.abc import Callable, Sequence

from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Reply
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import counted
from memory import erasure
from memory.records import Fact, Memory, Turn
from memory.store import memories

CLOSEST = 3
CANCEL = Choice("Cancel", "cancel", final=True)


async def forget(request: Request, words: str) -> Reply:
    if words.lower().strip("\"'“”.! ") in ("all", "everything"):
        return await preview_all(request, None)
    if matches := await erasure.containing(request.database, request.person, words):
        return await preview(request, matches)
    return await _closest(request, words)


async def preview_all(request: Request, _: None) -> Reply:
    owned = await memories.owned_by(request.database, request.person.key)
    choices = [Choice("Forget", "forget all", final=True, danger=True), CANCEL]
    text = f"Forget all I have about you ({_tally(owned)}) and my replies to you? It cannot be undone."
    return Reply(text, buttons=await buttons.offer(request, choices), memories=owned)


async def preview_ids(request: Request, ids: list[int]) -> Reply:
    if found := await memories.by_ids(request.database, ids):
        return await preview(request, found)
    return Reply("I have nothing like that to forget. /forget <words> searches all that I have of yours.")


async def preview(request: Request, matches: Sequence[Memory]) -> Reply:
    choices = [Choice("Forget", "forget", [memory.id for memory in matches], final=True, danger=True), CANCEL]
    more = f" Here are the first {lists.PAGE}." if len(matches) > lists.PAGE else ""
    return Reply(
        f"Forget {_tally(matches)}? It cannot be undone.{more}",
        items=lists.as_items(request, matches[: lists.PAGE]),
        buttons=await buttons.offer(request, choices),
        memories=matches,
    )


async def _closest(request: Request, words: str) -> Reply:
    found = await request.services.recall.search(request.private_audience, words, request.event.at, limit=30)
    own = [memory for memory in found if memory.owner == request.person.key][:CLOSEST]
    if not own:
        return Reply("Nothing of yours matches those words, so nothing was forgotten.")
    return Reply(
        "Nothing of yours has all those words, so nothing was forgotten. These come closest:",
        items=lists.as_items(request, own),
        buttons=await buttons.offer(request, [*_one_button_each(request, own), CANCEL]),
        memories=own,
    )


async def forgettable_page(
    request: Request, heading: str, listed: Sequence[Memory], page: int, turn_to: Callable[[str, int], Choice]
) -> Reply:
    """One page of memories, with a button to forget each of the person's own."""
    shown, page, beside = lists.paged(listed, page)
    first = (page - 1) * lists.PAGE + 1
    choices = [*_one_button_each(request, shown, first), *(turn_to(label, to) for label, to in beside)]
    items = lists.as_items(request, shown, first)
    return Reply(heading, items=items, buttons=await buttons.offer(request, choices), memories=listed)


def _one_button_each(request: Request, shown: Sequence[Memory], first: int = 1) -> list[Choice]:
    return [
        Choice(f"Forget {number}", "forget", [memory.id], danger=True)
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


async def _erase(request: Request, ids: list[int]) -> Reply:
    count = await request.services.erasure.forget(request.person, ids)
    if not count:
        return Reply("That was already forgotten or edited, so nothing changed.")
    return Reply(f"Forgotten: {counted(count, 'memory', 'memories')}, and my replies that drew on that.")


async def _erase_all(request: Request, _: None) -> Reply:
    count = await request.services.erasure.forget_all(request.person)
    return Reply(f"Forgotten: all {counted(count, 'memory', 'memories')} of yours, and my replies to you.")


async def _cancel(request: Request, _: None) -> Reply:
    return Reply("Cancelled. Nothing changed.")


COMMANDS = (
    CommandSpec(
        "forget",
        'Erase your facts and messages that have these words, or "all". Asks first.',
        forget,
        (Argument("words", 'Words to look for, or "all".', suggests=True),),
    ),
)
ACTIONS: dict[str, Action] = {
    "forget": _erase,
    "forget all": _erase_all,
    "cancel": _cancel,
    "preview": preview_ids,
    "preview all": preview_all,
}
