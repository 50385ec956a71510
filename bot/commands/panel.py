"""One place to see and manage a person's memory: Slack's App Home, and a private panel elsewhere."""

import math
from dataclasses import replace

from bot.commands import pause, profile, search
from bot.commands.spec import Action, CommandSpec
from bot.events import Form, Reply
from bot.learning.topics import OTHER
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.wording import counted, one_line
from memory.records import Fact
from memory.store import facts

PROFILE_SHOWN = 3


async def panel(request: Request, page: object) -> Reply:
    request = replace(request, in_panel=True)
    known = await facts.current(request.database, request.person.key)
    by_topic = sorted(known, key=lambda fact: (not fact.topic, fact.topic))
    shown, page, beside = lists.paged(by_topic, page if isinstance(page, int) else 1)
    main = (await request.services.recall.profile(request.private_audience, request.event.at))[:PROFILE_SHOWN]
    position = f", page {page} of {math.ceil(len(known) / lists.PAGE)}" if beside else ""
    lines = [
        profile.heading(request, known),
        *([f"Most important: {'; '.join(one_line(fact.text, 60) for fact in main)}"] if main else []),
        f"Your memory is {'on' if request.remembering else 'paused'}. I know {counted(len(known), 'fact')}{position}.",
    ]
    choices = [
        *lists.change_buttons(shown),
        *(Choice(label, "panel", to) for label, to in beside),
        Choice("Search", "panel search form", opens_form=True),
        Choice("Pause" if request.remembering else "Resume", "panel pause", request.remembering),
        Choice("Export", "export"),
        Choice("Forget everything", "preview all", danger=True),
    ]
    items = [
        replace(item, group=fact.topic or OTHER)
        for fact, item in zip(shown, await lists.fact_items(request, shown), strict=True)
    ]
    return Reply("\n".join(lines), items=items, buttons=await buttons.offer(request, choices), memories=shown)


async def with_way_back(request: Request, reply: Reply) -> Reply:
    return replace(reply, buttons=[*reply.buttons, *await buttons.offer(request, [Choice("Back", "panel")])])


async def _pause(request: Request, pausing: bool) -> Reply:
    await (pause.pause if pausing else pause.resume)(request, None)
    return await panel(await Request.open(request.services, request.event), None)


async def _search_form(request: Request, _: None) -> Reply:
    form_id = await buttons.form_id(request, "panel search")
    form = Form(id=form_id, title="Search your memory", label="Words", max_characters=200)
    return Reply("Type /memory search and then some words.", form=form)


async def _search(request: Request, _: None) -> Reply:
    reply = await search.search(request, request.typed)
    choices = [
        Choice(f"Change {number}", "fact", memory.id)
        for number, memory in enumerate(reply.memories, 1)
        if isinstance(memory, Fact) and not memory.replaced_at
    ]
    return replace(reply, buttons=await buttons.offer(request, choices))


COMMANDS = (CommandSpec("memory panel", "See and manage your memory in one place.", panel),)
ACTIONS: dict[str, Action] = {
    "panel": panel,
    "panel pause": _pause,
    "panel search form": _search_form,
    "panel search": _search,
}
THE_PANEL_ITSELF = ("panel", "panel pause")
