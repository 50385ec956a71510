"""Showing and choosing a person's time zone, and asking for it where something waits for one."""

from datetime import UTC, tzinfo
from typing import NamedTuple

from pydantic import TypeAdapter

from bot.events import Form, Reply
from bot.features.preferences.parts import Parts
from bot.policy.consent import require_remembering
from bot.replies import actions, buttons, lists
from bot.replies.actions import Pending
from bot.replies.buttons import Action, Choice
from bot.request import Request
from bot.text import wording
from bot.text.translation import N_, tr
from memory.dates import zones
from memory.recall.reader import Reader
from memory.store import people
from memory.store.offers import OldText

AUTOMATIC = "auto"
TYPED_CHARACTERS = 80
HOW = N_("Name your country, a large city near you or an offset, as in /memory timezone UTC+5:30.")


class Chosen(NamedTuple):
    zone: str
    pending: Pending | None


SET_ZONE = Action("set zone", TypeAdapter(Chosen))
OPEN_FORM: Action[Pending | None] = Action("zone form", TypeAdapter(Pending | None), opens_form=True)
FORM_SENT: Action[Pending | None] = Action("zone typed", TypeAdapter(Pending | None))


async def timezone(parts: Parts, request: Request, typed: str) -> Reply | Choice:
    if not typed:
        how = tr("To change it: /memory timezone Europe/Berlin")
        return Reply(wording.sentences(_described(request, request.timezone), how))
    if typed.lower() != AUTOMATIC:
        return await _choose(parts, request, typed, None)
    await people.set_preferences(request.database, request.person.key, chosen_timezone=None)
    zone = zones.first_known(request.event.timezone, request.state.timezone, default=parts.settings.timezone)
    return Reply(_described(request, zone))


async def suggest_zones(_: Reader, typed: str) -> list[tuple[str, str]]:
    typed = typed[:TYPED_CHARACTERS]
    names = [AUTOMATIC] if AUTOMATIC.startswith(typed.lower()) else []
    names += [*zones.named(typed), *zones.containing(typed)]
    return [(name, name) for name in dict.fromkeys(names)][: lists.SUGGESTIONS]


async def ask(parts: Parts, request: Request, pending: Pending | None) -> Reply:
    """Ask for the zone, offering those of the country that the person's locale names."""
    locale = request.event.locale or request.state.locale or ""
    return await _question(request, tr(actions.NO_ZONE), zones.of_country(locale[-2:].upper()), pending)


async def open_form(parts: Parts, request: Request, pending: Pending | None) -> Reply:
    form_id = await buttons.form_id(request, FORM_SENT, pending, holds=_held(pending))
    label = tr("Country, city or offset")
    return Reply(
        tr(HOW), form=Form(id=form_id, title=tr("Time zone"), label=label, max_characters=TYPED_CHARACTERS)
    )


async def from_form(parts: Parts, request: Request, pending: Pending | None) -> Reply | Choice:
    return await _choose(parts, request, request.typed, pending)


async def set_zone(parts: Parts, request: Request, chosen: Chosen) -> Reply | Choice:
    require_remembering(request)
    await people.set_preferences(request.database, request.person.key, chosen_timezone=chosen.zone)
    if chosen.pending:
        return chosen.pending.then
    return Reply(_described(request, zones.first_known(chosen.zone, default=UTC)))


async def _choose(parts: Parts, request: Request, typed: str, pending: Pending | None) -> Reply | Choice:
    require_remembering(request)
    typed = typed[:TYPED_CHARACTERS]
    if len(named := zones.named(typed)) == 1:
        return await set_zone(parts, request, Chosen(named[0], pending))
    if candidates := named or zones.containing(typed):
        return await _question(request, tr("Which time zone do you mean?"), candidates, pending)
    return await _question(request, tr("I don't know that time zone."), [], pending)


async def _question(request: Request, text: str, names: list[str], pending: Pending | None) -> Reply:
    choices = [SET_ZONE.button(name, Chosen(name, pending), final=True) for name in names[: lists.PAGE]]
    choices.append(OPEN_FORM.button(N_("Name my time zone"), pending))
    offered = await buttons.offer(request, choices, holds=_held(pending))
    return Reply(wording.sentences(text, tr(HOW)), buttons=offered)


def _held(pending: Pending | None) -> OldText | None:
    return OldText(pending.text, source=pending.source) if pending else None


def _described(request: Request, zone: tzinfo) -> str:
    now = request.event.at.astimezone(zone)
    return tr(
        "Your time zone is {zone}, where it is {weekday} {time}.",
        zone=zone,
        weekday=wording.weekday(now),
        time=now.strftime("%H:%M"),
    )
