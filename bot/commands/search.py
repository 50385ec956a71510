"""Searching what the bot knows."""

from dataclasses import replace

from bot.commands.spec import Argument, CommandSpec
from bot.events import Reply
from bot.replies import lists
from bot.request import Request
from bot.services import Services
from bot.text.translation import N_, tr


async def search(services: Services, request: Request, words: str) -> Reply:
    found = await services.recall.search(await services.wide_reader(request), words, request.now)
    heading = tr("The best matches:") if found else tr("I have nothing to search yet.")
    # Only facts are numbered, so that no other number is taken for one that /memory edit knows.
    items = [
        replace(item, label=f"{number}." if (number := lists.number_of(request, memory)) else "•")
        for memory, item in zip(found, lists.as_items(request, found), strict=True)
    ]
    return Reply(heading, items=items, memories=found)


COMMANDS = (
    CommandSpec(
        "memory search",
        N_("Search your memory and this channel's."),
        search,
        (Argument(N_("words"), N_("What to look for.")),),
        rate_limited=True,
    ),
)
