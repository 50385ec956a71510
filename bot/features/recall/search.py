"""Searching what the bot knows: by command, from the panel, and for the model."""

from dataclasses import replace

from bot.conversation.tools import BadCallError, Between, Toolbox
from bot.events import Form, Reply
from bot.features.recall.parts import Parts
from bot.replies import actions, buttons, lists
from bot.replies.buttons import NOTHING, Action
from bot.request import Request
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from memory.dates import BEGINNING
from memory.records import Span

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
    shown, left_out = await toolbox.show(found)
    lines = [shown or "Nothing found."]
    if left_out:
        lines.append(f"{left_out} more did not fit. Say so.")
    return "\n".join(lines)
