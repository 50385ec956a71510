"""One place to see and manage a person's memory: Slack's App Home, and a private panel elsewhere."""

from dataclasses import replace

from bot.events import Reply
from bot.features.facts import display, profile
from bot.features.facts.parts import Parts
from bot.learning import topics
from bot.replies import actions, buttons, lists
from bot.request import Request
from bot.text import counts
from bot.text.translation import N_, tr
from memory.recall.profile import main_facts

PROFILE_SHOWN = 3


async def panel(parts: Parts, request: Request, page: object) -> Reply:
    request = replace(request, in_panel=True)
    reader = request.reader
    count = await reader.fact_count()
    _, page, beside = lists.paged(range(count), page if isinstance(page, int) else 1)
    shown = await reader.fact_page((page - 1) * lists.PAGE, lists.PAGE, by_topic=True)
    main = (await main_facts(reader, request.event.at))[:PROFILE_SHOWN]
    important = "; ".join(lists.shown_text(fact, 60) for fact in main)
    known = counts.facts(count) + (f", {lists.position(page, count)}" if beside else "")
    lines = [
        await profile.heading(request, reader),
        *([tr("Most important: {facts}", facts=important)] if main else []),
        tr("Your memory is on. I know {facts}.", facts=known)
        if request.remembering
        else tr("Your memory is paused. I know {facts}.", facts=known),
    ]
    choices = [
        *display.change_buttons(shown),
        *(actions.PANEL.button(label, to) for label, to in beside),
        actions.OPEN_SEARCH_FORM.button(N_("Search"), None),
        actions.PANEL_PAUSE.button(N_("Pause") if request.remembering else N_("Resume"), request.remembering),
        actions.EXPORT.button(N_("Export"), None),
        actions.PREVIEW_ALL.button(N_("Forget everything"), None, danger=True),
    ]
    items = [
        replace(item, group=topics.shown(fact.topic))
        for fact, item in zip(shown, await display.fact_items(request, shown), strict=True)
    ]
    return Reply(
        "\n".join(lines),
        items=items,
        buttons=await buttons.offer(request, choices),
        memories=shown,
    )
