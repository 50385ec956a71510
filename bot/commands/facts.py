"""Listing a person's facts, and changing them."""

import asyncio
import math
import re
from dataclasses import replace

from bot.commands import remember, selection
from bot.commands.spec import Argument, CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Form, Reply
from bot.policy.consent import require_remembering
from bot.replies import actions, buttons, lists
from bot.replies.actions import MatchesPage, NewReach, UndoEdit
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted, one_line
from memory.facts import MAX_CHARACTERS, Wording
from memory.records import Access, Fact, Reach
from memory.store.offers import OldText

_NUMBERED = re.compile(r"#?(\d{1,9})[.:)]?(?:\s+(.*))?", re.DOTALL)
_REACHES = {
    "everywhere": Reach.EVERYWHERE,
    "only in dms": Reach.DIRECT,
    "dms": Reach.DIRECT,
    "as said": Reach.USUAL,
}
_CHANGE_FOR_SEVERAL = re.compile(rf"(.+?) ({'|'.join(_REACHES)}|forget|delete|remove)[.!]?")
NUMBERS_SHOWN = 100


async def list_facts(services: Services, request: Request, line: str) -> Reply:
    if not line or (line.isdecimal() and len(line) < 10):
        return await show_page(services, request, int(line or 1))
    known = await services.private_reader(request).facts()
    found = await asyncio.to_thread(selection.filtered, known, line, request.now)
    return await _show_matches(services, request, MatchesPage([fact.id for fact in found], 1))


async def _show_matches(services: Services, request: Request, wanted: MatchesPage) -> Reply:
    stored = await services.private_reader(request).by_ids(wanted.ids)
    found = sorted((m for m in stored if isinstance(m, Fact) and not m.replaced_at), key=lambda m: m.number)
    if not found:
        return Reply(
            "None of your facts matches. /memory list shows them all, and /memory search goes by meaning."
        )
    shown, page, beside = lists.paged(found, wanted.page)
    choices = lists.change_buttons(shown)
    choices += [actions.MATCHES_PAGE.button(label, wanted._replace(page=to)) for label, to in beside]
    choices.append(actions.PREVIEW.button("Forget these", [fact.id for fact in found], danger=True))
    heading = f"Found {counted(len(found), 'fact')}"
    if beside and len(found) <= NUMBERS_SHOWN:
        heading += f", numbered {' '.join(str(fact.number) for fact in found)}"
    if beside:
        heading += f" (page {page} of {math.ceil(len(found) / lists.PAGE)})"
    return Reply(
        f"{heading}:",
        items=await lists.fact_items(services.database, request, shown),
        buttons=await buttons.offer(services.database, request, choices),
        memories=found,
    )


async def show_page(services: Services, request: Request, page: int) -> Reply:
    reader = services.private_reader(request)
    if not (count := await reader.fact_count()):
        return Reply("I have no facts about you. Save one with /remember.")
    positions, page, beside = lists.paged(range(count), page)
    shown = await reader.fact_page(positions[0], lists.PAGE)
    known = await reader.facts() if request.event.wants_whole_lists else shown
    items, choices = await lists.fact_items(services.database, request, shown), lists.change_buttons(shown)
    choices += [actions.LIST_PAGE.button(label, to) for label, to in beside]
    position = f" (page {page} of {math.ceil(count / lists.PAGE)})" if beside else ""
    heading = f"I know {counted(count, 'fact')} about you{position}:"
    return Reply(
        heading, items=items, buttons=await buttons.offer(services.database, request, choices), memories=known
    )


async def edit(services: Services, request: Request, line: str) -> Reply:
    several = _CHANGE_FOR_SEVERAL.fullmatch(" ".join(line.lower().split()))
    if several and selection.are_numbers(several[1]):
        return await _change_several(services, request, several[1], _REACHES.get(several[2]))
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
    return await _reword(services, request, fact, change)


async def _change_several(services: Services, request: Request, numbers: str, reach: Reach | None) -> Reply:
    """Give facts an audience or, with none, ask whether to forget them."""
    chosen = selection.numbered(await services.private_reader(request).facts(), numbers)
    if reach is None:
        return await services.preview_forgetting(request, chosen)
    if len(chosen) == 1:
        return await remember.set_reach(services, request, NewReach(chosen[0].id, reach))
    count = await services.facts.set_reaches(chosen, reach)
    listed = await _show_matches(services, request, MatchesPage([fact.id for fact in chosen], 1))
    return replace(listed, text=f"Changed where I use {counted(count, 'fact')}:")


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
    sources = await services.facts.sources(fact)
    if not (new := await services.facts.reword(fact, text, request.event.at)):
        raise RefusalError(remember.GONE)
    reply = await remember.confirmation(services.database, request, new, "Changed")
    choice = actions.UNDO_EDIT.button("Undo", UndoEdit(new.id, Wording.of(fact)))
    old = OldText(f"{fact.text} {fact.quote or ''}", {new.id, *sources}, fact.source)
    undo = await buttons.offer_undo(services.database, request, choice, old)
    was = one_line(fact.text, MAX_CHARACTERS)
    return replace(reply, text=f"{reply.text}\nIt was: {was}", buttons=[*reply.buttons, *undo])


async def _undo_edit(services: Services, request: Request, undo: UndoEdit) -> Reply:
    require_remembering(request)
    fact = await remember.own_fact(services.private_reader(request), undo.fact_id)
    if not (restored := await services.facts.undo_edit(fact, undo.before)):
        raise RefusalError(remember.GONE)
    return await remember.confirmation(services.database, request, restored, "Changed back")


COMMANDS = (
    CommandSpec(
        "memory list",
        "Show your facts and where each is used, or only those with some words, kind or period.",
        list_facts,
        (
            Argument(
                "filter",
                'A page, words, a kind such as "habit", or "since" or "before" a date.',
                required=False,
            ),
        ),
    ),
    CommandSpec(
        "memory edit",
        'Change facts: give a new text, or "everywhere", "only in DMs", "as said" or "forget".',
        edit,
        (
            Argument("number", "A number from /memory list, or several: 2 5-9.", suggests=True),
            Argument("change", "The new text or audience.", required=False),
        ),
    ),
)
BUTTONS = (
    handles(actions.LIST_PAGE, show_page),
    handles(actions.MATCHES_PAGE, _show_matches),
    handles(actions.UNDO_EDIT, _undo_edit),
    handles(actions.SHOW_FACT, show_fact),
    handles(actions.OPEN_EDIT_FORM, _edit_form),
    handles(actions.EDIT_FACT, _edit_sent),
)
