"""Searching what the bot knows."""

from bot.commands.spec import Argument, CommandSpec
from bot.events import Reply
from bot.replies import lists
from bot.request import Request
from bot.services import Services


async def search(services: Services, request: Request, words: str) -> Reply:
    found = await services.recall.search(await services.wide_reader(request), words, request.now)
    heading = "The best matches:" if found else "I have nothing to search yet."
    return Reply(heading, items=lists.as_items(request, found), memories=found)


COMMANDS = (
    CommandSpec(
        "memory search",
        "Search your memory and this channel's.",
        search,
        (Argument("words", "What to look for."),),
        rate_limited=True,
    ),
)
