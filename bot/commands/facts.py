"""Listing a person's facts, and changing them."""

import asyncio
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
from bot.text import wording
from bot.text.translation import N_, plural, tr
from bot.text.wording import one_line
from memory.kinds.facts import MAX_CHARACTERS, Wording
from memory.records import Access, Fact, Reach
from memory.store.offers import OldText
from memory.words import fold

_NUMBERED = re.compile(r"#?(\d{1,9})[.:)]?(?:\s+(.*))?", re.DOTALL)
_CHANGES = {
    N_("Everywhere"): Reach.EVERYWHERE,
    N_("Only in DMs"): Reach.DIRECT,
    "DMs": Reach.DIRECT,
    N_("As said"): Reach.USUAL,
    N_("Forget"): None,
    N_("Remove"): None,
    "Delete": None,
}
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
            tr("None of your facts matches. /memory list shows them all, and /memory search goes by meaning.")
        )
    shown, page, beside = lists.paged(found, wanted.page)
    choices = lists.change_buttons(shown)
    choices += [actions.MATCHES_PAGE.button(label, wanted._replace(page=to)) for label, to in beside]
    choices.append(actions.PREVIEW.button(N_("Forget these"), [fact.id for fact in found], danger=True))
    heading = plural("Found {count} fact", "Found {count} facts", len(found))
    if beside and len(found) <= NUMBERS_SHOWN:
        heading += ", " + tr("numbered {numbers}", numbers=" ".join(str(fact.number) for fact in found))
    if beside:
        heading += f" ({lists.position(page, len(found))})"
    return Reply(
        wording.labelled(heading),
        items=await lists.fact_items(services.database, request, shown),
        buttons=await buttons.offer(services.database, request, choices),
        memories=found,
    )


async def show_page(services: Services, request: Request, page: int) -> Reply:
    reader = services.private_reader(request)
    if not (count := await reader.fact_count()):
        return Reply(tr("I have no facts about you. Save one with /remember."))
    positions, page, beside = lists.paged(range(count), page)
    shown = await reader.fact_page(positions[0], lists.PAGE)
    known = await reader.facts() if request.event.wants_whole_lists else shown
    items, choices = await lists.fact_items(services.database, request, shown), lists.change_buttons(shown)
    choices += [actions.LIST_PAGE.button(label, to) for label, to in beside]
    heading = plural("I know {count} fact about you", "I know {count} facts about you", count)
    heading = wording.labelled(f"{heading} ({lists.position(page, count)})" if beside else heading)
    return Reply(
        heading, items=items, buttons=await buttons.offer(services.database, request, choices), memories=known
    )


async def edit(services: Services, request: Request, line: str) -> Reply:
    typed = " ".join(fold(line).split()).rstrip(".!。")
    for words, reach in _changes().items():
        if typed.endswith(f" {words}") and selection.are_numbers(numbers := typed[: -len(words) - 1]):
            return await _change_several(services, request, numbers, reach)
    numbered = _NUMBERED.fullmatch(line)
    if not numbered:
        raise RefusalError(
            tr("Begin with the fact's number from /memory list, as in /memory edit 3 Lives in Oslo.")
        )
    fact = await services.private_reader(request).fact_numbered(int(numbered[1]))
    if fact is None:
        raise RefusalError(tr(selection.NO_SUCH_FACT, number=numbered[1]))
    if not (change := numbered[2]):
        return await show_fact(services, request, fact.id)
    return await _reword(services, request, fact, change)


def _changes() -> dict[str, Reach | None]:
    """Return the words that name a change, in English and as the person's own buttons have them."""
    return {fold(words): reach for label, reach in _CHANGES.items() for words in (label, tr(label))}


async def _change_several(services: Services, request: Request, numbers: str, reach: Reach | None) -> Reply:
    """Give facts an audience or, with none, ask whether to forget them."""
    chosen = selection.numbered(await services.private_reader(request).facts(), numbers)
    if reach is None:
        return await services.preview_forgetting(request, chosen)
    if len(chosen) == 1:
        return await remember.set_reach(services, request, NewReach(chosen[0].id, reach))
    count = await services.facts.set_reaches(chosen, reach)
    listed = await _show_matches(services, request, MatchesPage([fact.id for fact in chosen], 1))
    return replace(
        listed, text=plural("Changed where I use {count} fact:", "Changed where I use {count} facts:", count)
    )


async def show_fact(services: Services, request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(services.private_reader(request), fact_id)
    (where,) = await lists.where_used(services.database, [fact])
    choices = [actions.OPEN_EDIT_FORM.button(N_("Edit"), fact.id), *remember.reach_choices(fact)]
    if fact.reach is not Reach.USUAL and fact.access is not Access.DIRECT:
        choices.append(actions.SET_REACH.button(N_("As said"), NewReach(fact.id, Reach.USUAL)))
    choices.append(actions.PREVIEW.button(N_("Forget"), [fact.id], danger=True))
    whole = lists.shown_text(fact, MAX_CHARACTERS) if fact.sentence else fact.text
    heading = tr(
        "Fact {number}, from {day}, used {where}:",
        number=fact.number,
        day=lists.day(request, fact),
        where=where,
    )
    return Reply(
        f"{heading}\n{whole}",
        buttons=await buttons.offer(services.database, request, choices),
        memories=[fact],
    )


async def _edit_form(services: Services, request: Request, fact_id: int) -> Reply:
    fact = await remember.own_fact(services.private_reader(request), fact_id)
    form = Form(
        id=await buttons.form_id(services.database, request, actions.EDIT_FACT, fact.id),
        title=tr("Edit fact {number}", number=fact.number),
        label=tr("Fact"),
        text=fact.text,
        max_characters=MAX_CHARACTERS,
    )
    return Reply(tr("Type /memory edit {number} and then the new text.", number=fact.number), form=form)


async def _edit_sent(services: Services, request: Request, fact_id: int) -> Reply:
    if not request.typed:
        raise RefusalError(tr("A fact needs some text, so nothing changed. Use Forget to remove it."))
    return await _reword(
        services, request, await remember.own_fact(services.private_reader(request), fact_id), request.typed
    )


async def _reword(services: Services, request: Request, fact: Fact, text: str) -> Reply:
    require_remembering(request)
    remember.check_length(text)
    if text == fact.text:
        return await remember.confirmation(services.database, request, fact, N_("Unchanged: {text}"))
    sources = await services.facts.sources(fact)
    if not (new := await services.facts.reword(fact, text, request.event.at)):
        raise RefusalError(tr(remember.GONE))
    reply = await remember.confirmation(services.database, request, new, N_("Changed: {text}"))
    choice = actions.UNDO_EDIT.button(N_("Undo"), UndoEdit(new.id, Wording.of(fact)))
    old = OldText(f"{fact.text} {fact.quote or ''}", {new.id, *sources}, fact.source)
    undo = await buttons.offer_undo(services.database, request, choice, old)
    was = tr("It was: {text}", text=one_line(fact.text, MAX_CHARACTERS))
    return replace(reply, text=f"{reply.text}\n{was}", buttons=[*reply.buttons, *undo])


async def _undo_edit(services: Services, request: Request, undo: UndoEdit) -> Reply:
    require_remembering(request)
    fact = await remember.own_fact(services.private_reader(request), undo.fact_id)
    if not (restored := await services.facts.undo_edit(fact, undo.before)):
        raise RefusalError(tr(remember.GONE))
    return await remember.confirmation(services.database, request, restored, N_("Changed back: {text}"))


COMMANDS = (
    CommandSpec(
        "memory list",
        N_("Show your facts and where each is used, or only those with some words, kind or period."),
        list_facts,
        (
            Argument(
                N_("filter"),
                N_('A page, words, a kind such as "habit", or "since" or "before" a date.'),
                required=False,
            ),
        ),
    ),
    CommandSpec(
        "memory edit",
        N_('Change facts: give a new text, or "everywhere", "only in DMs", "as said" or "forget".'),
        edit,
        (
            Argument(N_("number"), N_("A number from /memory list, or several: 2 5-9."), suggests=True),
            Argument(N_("change"), N_("The new text or audience."), required=False),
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
