"""Seeing what the bot knows."""

import math

from bot import buttons
from bot.buttons import Choice
from bot.commands import views
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Item, Reply
from bot.request import RefusalError, Request
from bot.wording import counted, one_line
from memory.store import facts


async def list_facts(request: Request, page: str) -> Reply:
    if page and not (page.isdecimal() and len(page) < 10):
        raise RefusalError("Give a page number, such as /memory list 2.")
    return await show_page(request, int(page or 1))


async def show_page(request: Request, page: int) -> Reply:
    known = await facts.current(request.database, request.person.key)
    if not known:
        return Reply("I have no facts about you. Save one with /remember.")
    pages = math.ceil(len(known) / views.PAGE)
    page = min(max(page, 1), pages)
    shown = known[(page - 1) * views.PAGE : page * views.PAGE]
    items = [
        Item(f"{fact.number}.", one_line(fact.text, views.ITEM_CHARACTERS), f"used {where}", fact.link)
        for fact, where in zip(shown, await views.where_used(request, shown), strict=True)
    ]
    turning = [
        Choice(label, "page", to)
        for label, to in (("Previous", page - 1), ("Next", page + 1))
        if 1 <= to <= pages
    ]
    heading = f"I know {counted(len(known), 'fact')} about you" + (
        f" (page {page} of {pages}):" if pages > 1 else ":"
    )
    return Reply(heading, items=items, buttons=await buttons.offer(request, turning), memories=known)


async def search(request: Request, words: str) -> Reply:
    found = await request.services.recall.search(request.private_audience, words, request.event.at)
    heading = "The best matches:" if found else "I have nothing to search yet."
    return Reply(heading, items=views.as_items(request, found), memories=found)


COMMANDS = (
    CommandSpec(
        "memory list",
        "Show your facts, and where each is used.",
        list_facts,
        (Argument("page", "Which page to show.", required=False),),
    ),
    CommandSpec(
        "memory search",
        "Search your memory and this channel's.",
        search,
        (Argument("words", "What to look for."),),
        rate_limited=True,
    ),
)
ACTIONS: dict[str, Action] = {"page": show_page}
