"""Searching what the bot knows: by command, from the panel, and for the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.conversation.tools import BadCallError, Between, Toolbox
from bot.conversation.transcript import Transcript
from bot.events import Form, Reply
from bot.features.recall.parts import Parts
from bot.replies import actions, buttons, lists
from bot.replies.buttons import NOTHING, Action
from bot.request import Request
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from memory.dates import BEGINNING
from memory.records import Memory, Span

TOOL_RESULTS = 15
PANEL_SEARCH = Action("panel search", NOTHING)


async def search(parts: Parts, request: Request, words: str) -> Reply:
    found = await parts.recall.search(await parts.audiences.reader(request), words, request.now)
    heading = tr("The best matches:") if found else tr("I have nothing to search yet.")
    # Only facts are numbered, so that no other number is taken for one that /memory edit knows.
    items = [
        replace(item, label=f"{number}." if (number := lists.number_of(request, memory)) else "•")
        for memory, item in zip(found, lists.as_items(request, found), strict=True)
    ]
    return Reply(heading, items=items, memories=found)


async def open_form(parts: Parts, request: Request, _: None) -> Reply:
    form_id = await buttons.form_id(request, PANEL_SEARCH, None)
    form = Form(id=form_id, title=tr("Search your memory"), label=tr("Words"), max_characters=200)
    return Reply(tr("Type /memory search and then some words."), form=form)


async def search_from_form(parts: Parts, request: Request, _: None) -> Reply:
    reply = await search(parts, request, request.typed)
    choices = [
        actions.SHOW_FACT.button(N_("Change {number}"), memory.id, number=number)
        for memory in reply.memories
        if (number := lists.number_of(request, memory))
    ]
    return replace(reply, buttons=await buttons.offer(request, choices))


class SearchMemory(Between):
    """Search earlier messages and facts for one matter, when the memories shown are not enough."""

    query: str


async def search_memory(parts: Parts, toolbox: Toolbox, wanted: SearchMemory) -> str:
    request, reader = toolbox.exchange.request, toolbox.reader
    since, until = wanted.ends(request.timezone)
    if not (query := clean(wanted.query)):
        raise BadCallError("give a query, or call catch_up to read a whole period")
    span = Span(since or BEGINNING, until or request.event.at) if since or until else None
    found = await parts.recall.search(reader, query, request.now, TOOL_RESULTS, span)
    holding = await parts.recall.holding(reader, query, span)
    counted = toolbox.usable(holding.memories)
    wanted_first = {memory.id: memory for memory in (*found, *reversed(counted))}
    shown = await toolbox.show(list(wanted_first.values()))
    in_prompt = {memory.id for memory in toolbox.context.stored}
    count = _count(
        toolbox.transcript, counted, sum(m.id in in_prompt for m in counted), is_whole=holding.is_whole
    )
    return f"{count}\n{shown or 'Nothing found.'}"


def _count(transcript: Transcript, counted: Sequence[Memory], shown: int, *, is_whole: bool) -> str:
    """Return how many memories hold the words, so that the model does not take those it sees for all."""
    if not counted:
        return "0 memories were found with all of these words. Any below are near in meaning, and may not be all."
    kinds = ", ".join(f"{kind}: {n}" for kind, n in Counter(memory.kind for memory in counted).items())
    first, last = transcript.day(counted[0].at), transcript.day(counted[-1].at)
    return (
        f"{'' if is_whole else 'At least '}{len(counted)} memories hold all of these words ({kinds}), from {first} "
        f"to {last}. You are shown {shown} of them. Any in other words are not counted."
    )
