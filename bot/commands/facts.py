"""Listing a person's facts, and changing one."""

import math
import re

from bot.commands import forget, remember
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Form, Reply
from bot.learning.claims import claim_of
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from bot.text.wording import counted
from memory.records import Access, Fact, Reach
from memory.store import facts, jobs

_NUMBERED = re.compile(r"#?(\d{1,9})[.:)]?(?:\s+(.*))?", re.DOTALL)
_REACHES = {
    "everywhere": Reach.EVERYWHERE,
    "only in dms": Reach.DIRECT,
    "dms": Reach.DIRECT,
    "as said": Reach.USUAL,
}


async def list_facts(request: Request, page: str) -> Reply:
    if page and not (page.isdecimal() and len(page) < 10):
        raise RefusalError("Give a page number, such as /memory list 2.")
    return await show_page(request, int(page or 1))


async def show_page(request: Request, page: int) -> Reply:
    known = await facts.current(request.database, request.person.key)
    if not known:
        return Reply("I have no facts about you. Save one with /remember.")
    shown, page, beside = lists.paged(known, page)
    items, choices = await lists.fact_items(request, shown), lists.change_buttons(shown)
    choices += [Choice(label, "page", to) for label, to in beside]
    position = f" (page {page} of {math.ceil(len(known) / lists.PAGE)})" if beside else ""
    heading = f"I know {counted(len(known), 'fact')} about you{position}:"
    return Reply(heading, items=items, buttons=await buttons.offer(request, choices), memories=known)


async def edit(request: Request, line: str) -> Reply:
    numbered = _NUMBERED.fullmatch(line)
    if not numbered:
        raise RefusalError(
            "Begin with the fact's number from /memory list, as in /memory edit 3 Lives in Oslo."
        )
    fact = await facts.by_number(request.database, request.person.key, int(numbered[1]))
    if fact is None:
        raise RefusalError(f"You have no fact {numbered[1]}. /memory list shows the numbers.")
    if not (change := numbered[2]):
        return await show_fact(request, fact.id)
    if reach := _REACHES.get(change.lower()):
        return await remember.set_reach(request, (fact.id, reach))
    if change.lower() == "forget":
        return await forget.preview(request, [fact])
    return await _reword(request, fact, change)


async def show_fact(request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(request.database, request, fact_id)
    (where,) = await lists.where_used(request, [fact])
    choices = [Choice("Edit", "edit form", fact.id, opens_form=True), *remember.reach_choices(fact)]
    if fact.reach is not Reach.USUAL and fact.access is not Access.DIRECT:
        choices.append(Choice("As said", "reach", (fact.id, Reach.USUAL)))
    choices.append(Choice("Forget", "preview", [fact.id], danger=True))
    text = f"Fact {fact.number}, from {lists.day(request, fact)}, used {where}:\n{fact.text}"
    return Reply(text, buttons=await buttons.offer(request, choices), memories=[fact])


async def _edit_form(request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(request.database, request, fact_id)
    form = Form(
        id=await buttons.form_id(request, "edit", fact.id),
        title=f"Edit fact {fact.number}",
        label="Fact",
        text=fact.text,
        max_characters=facts.MAX_CHARACTERS,
    )
    return Reply(f"Type /memory edit {fact.number} and then the new text.", form=form)


async def _edit_sent(request: Request, fact_id: int) -> Reply:
    if not request.typed:
        raise RefusalError("A fact needs some text, so nothing changed. Use Forget to remove it.")
    return await _reword(request, await remember.own_fact(request.database, request, fact_id), request.typed)


async def _reword(request: Request, fact: Fact, text: str) -> Reply:
    request.require_remembering()
    remember.check_length(text)
    if text == fact.text:
        return await remember.confirmation(request, fact, "Unchanged")
    if not (new := await request.services.erasure.reword_fact(fact, text, claim_of(text).subject)):
        raise RefusalError(remember.GONE)
    await request.services.worker.run_now(jobs.INDEX, [new.id])
    return await remember.confirmation(request, new, "Changed")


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
ACTIONS: dict[str, Action] = {
    "page": show_page,
    "fact": show_fact,
    "edit form": _edit_form,
    "edit": _edit_sent,
}
