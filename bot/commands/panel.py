"""One place to see and manage a person's memory: Slack's App Home, and a private panel elsewhere."""

from dataclasses import replace

from bot.commands import pause, profile, search
from bot.commands.spec import CommandSpec, handles
from bot.events import Form, Reply
from bot.learning import topics
from bot.replies import actions, buttons, lists
from bot.request import Request, load_request
from bot.services import Services
from bot.text import counts
from bot.text.translation import N_, tr
from memory.recall.profile import main_facts
from memory.store.database import Database

PROFILE_SHOWN = 3


async def panel(services: Services, request: Request, page: object) -> Reply:
    request = replace(request, in_panel=True)
    reader = services.private_reader(request)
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
        *lists.change_buttons(shown),
        *(actions.PANEL.button(label, to) for label, to in beside),
        actions.OPEN_SEARCH_FORM.button(N_("Search"), None),
        actions.PANEL_PAUSE.button(N_("Pause") if request.remembering else N_("Resume"), request.remembering),
        actions.EXPORT.button(N_("Export"), None),
        actions.PREVIEW_ALL.button(N_("Forget everything"), None, danger=True),
    ]
    items = [
        replace(item, group=topics.shown(fact.topic))
        for fact, item in zip(shown, await lists.fact_items(services.database, request, shown), strict=True)
    ]
    return Reply(
        "\n".join(lines),
        items=items,
        buttons=await buttons.offer(services.database, request, choices),
        memories=shown,
    )


async def with_way_back(database: Database, request: Request, reply: Reply) -> Reply:
    back = await buttons.offer(database, request, [actions.PANEL.button(N_("Back"), None)])
    return replace(reply, buttons=[*reply.buttons, *back])


async def _pause(services: Services, request: Request, pausing: bool) -> Reply:
    await (pause.pause if pausing else pause.resume)(services, request, None)
    return await panel(
        services, await load_request(services.database, services.settings, request.event), None
    )


async def _search_form(services: Services, request: Request, _: None) -> Reply:
    form_id = await buttons.form_id(services.database, request, actions.PANEL_SEARCH, None)
    form = Form(id=form_id, title=tr("Search your memory"), label=tr("Words"), max_characters=200)
    return Reply(tr("Type /memory search and then some words."), form=form)


async def _search(services: Services, request: Request, _: None) -> Reply:
    reply = await search.search(services, request, request.typed)
    choices = [
        actions.SHOW_FACT.button(N_("Change {number}"), memory.id, number=number)
        for memory in reply.memories
        if (number := lists.number_of(request, memory))
    ]
    return replace(reply, buttons=await buttons.offer(services.database, request, choices))


COMMANDS = (CommandSpec("memory panel", N_("See and manage your memory in one place."), panel),)
BUTTONS = (
    handles(actions.PANEL, panel),
    handles(actions.PANEL_PAUSE, _pause),
    handles(actions.OPEN_SEARCH_FORM, _search_form),
    handles(actions.PANEL_SEARCH, _search),
)
THE_PANEL_ITSELF = (actions.PANEL.name, actions.PANEL_PAUSE.name)
