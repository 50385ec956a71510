"""Listing a person's facts, and changing one."""

import math
import re

from bot.commands import remember
from bot.commands.spec import Argument, CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Form, Reply
from bot.policy.consent import require_remembering
from bot.replies import actions, buttons, lists
from bot.replies.actions import NewReach
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted
from memory.facts import MAX_CHARACTERS
from memory.records import Access, Fact, Reach

_NUMBERED = re.compile(r"#?(\d{1,9})[.:)]?(?:\s+(.*))?", re.DOTALL)
_REACHES = {
    "everywhere": Reach.EVERYWHERE,
    "only in dms": Reach.DIRECT,
    "dms": Reach.DIRECT,
    "as said": Reach.USUAL,
}


async def list_facts(services: Services, request: Request, page: str) -> Reply:
    if page and not (page.isdecimal() and len(page) < 10):
        raise RefusalError("Give a page number, such as /memory list 2.")
    return await show_page(services, request, int(page or 1))


async def show_page(services: Services, request: Request, page: int) -> Reply:
    reader = services.private_reader(request)
    if not (count := await reader.fact_count()):
        return Reply("I have no facts about you. Save one with /remember.")
    positions, page, beside = lists.paged(range(count), page)
    shown = await reader.fact_page(positions[0], lists.PAGE)
    known = await reader.facts() if request.event.wants_whole_lists else shown
    items, choices = await lists.fact_items(services.database, shown), lists.change_buttons(shown)
    choices += [actions.LIST_PAGE.button(label, to) for label, to in beside]
    position = f" (page {page} of {math.ceil(count / lists.PAGE)})" if beside else ""
    heading = f"I know {counted(count, 'fact')} about you{position}:"
    return Reply(
        heading, items=items, buttons=await buttons.offer(services.database, request, choices), memories=known
    )


async def edit(services: Services, request: Request, line: str) -> Reply:
    numbered = _NUMBERED.fullmatch(line)
    if not numbered:
        raise RefusalError(
            "Begin with the fact's number from /memory list, as in /memory edit 3 Lives in Oslo."
        )
    fact = await services.private_reader(request).fact_numbered(int(numbered[1]))
    if fact is None:
        raise RefusalError(f"You have no fact {numbered[1]}. /memory list shows the numbers.")
    if not (change := numbered[2]):
        return await show_fact(services, request, fact.id)
    if reach := _REACHES.get(change.lower()):
        return await remember.set_reach(services, request, NewReach(fact.id, reach))
    if change.lower() == "forget":
        return await services.preview_forgetting(request, [fact])
    return await _reword(services, request, fact, change)


async def show_fact(services: Services, request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(services.private_reader(request), fact_id)
    (where,) = await lists.where_used(services.database, [fact])
    choices = [actions.OPEN_EDIT_FORM.button("Edit", fact.id), *remember.reach_choices(fact)]
    if fact.reach is not Reach.USUAL and fact.access is not Access.DIRECT:
        choices.append(actions.SET_REACH.button("As said", NewReach(fact.id, Reach.USUAL)))
    choices.append(actions.PREVIEW.button("Forget", [fact.id], danger=True))
    whole = lists.shown_text(fact, MAX_CHARACTERS) if fact.sentence else fact.text
    text = f"Fact {fact.number}, from {lists.day(request, fact)}, used {where}:\n{whole}"
    return Reply(text, buttons=await buttons.offer(services.database, request, choices), memories=[fact])


async def _edit_form(services: Services, request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(services.private_reader(request), fact_id)
    form = Form(
        id=await buttons.form_id(services.database, request, actions.EDIT_FACT, fact.id),
        title=f"Edit fact {fact.number}",
        label="Fact",
        text=fact.text,
        max_characters=MAX_CHARACTERS,
    )
    return Reply(f"Type /memory edit {fact.number} and then the new text.", form=form)


async def _edit_sent(services: Services, request: Request, fact_id: int) -> Reply:
    if not request.typed:
        raise RefusalError("A fact needs some text, so nothing changed. Use Forget to remove it.")
    return await _reword(
        services, request, await remember.own_fact(services.private_reader(request), fact_id), request.typed
    )


async def _reword(services: Services, request: Request, fact: Fact, text: str) -> Reply:
    require_remembering(request)
    remember.check_length(text)
    if text == fact.text:
        return await remember.confirmation(services.database, request, fact, "Unchanged")
    if not (new := await services.facts.reword(fact, text, request.event.at)):
        raise RefusalError(remember.GONE)
    return await remember.confirmation(services.database, request, new, "Changed")


COMMANDS = (
    CommandSpec(
        "memory list",
        "Show your facts, and where each is used.",
        list_facts,
        (Argument("page", "Which page to show.", required=False),),
    ),
    CommandSpec(
        "memory edit",
        'Change a fact: give its new text, or "everywhere", "only in DMs", "as said" or "forget".',
        edit,
        (
            Argument("number", "The fact's number in /memory list.", suggests=True),
            Argument("change", "The new text or audience.", required=False),
        ),
    ),
)
BUTTONS = (
    handles(actions.LIST_PAGE, show_page),
    handles(actions.SHOW_FACT, show_fact),
    handles(actions.OPEN_EDIT_FORM, _edit_form),
    handles(actions.EDIT_FACT, _edit_sent),
)
