"""Erasing a person from a space, and the record of what admins did."""

from typing import NamedTuple

from pydantic import TypeAdapter

from bot.errors import RefusalError
from bot.events import Item, Reply
from bot.features.admin import limits
from bot.features.admin.parts import Parts
from bot.policy import auditing
from bot.policy.admission import require_admin
from bot.replies import buttons, lists
from bot.replies.actions import CANCEL_BUTTON
from bot.replies.buttons import Action
from bot.request import Request
from bot.text import counts, wording
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.lifecycle import exclusions, tables
from memory.lifecycle.selections import SaidInSpace
from memory.records import SpaceKey
from memory.store import audit, lapsed


class AuditPage(NamedTuple):
    space: SpaceKey
    page: int


class PersonInSpace(NamedTuple):
    space: SpaceKey
    person_id: str


AUDIT_PAGE = Action("audit", TypeAdapter(AuditPage))
ERASE_PERSON = Action("erase person", TypeAdapter(PersonInSpace))


async def erase(parts: Parts, request: Request, mention: str) -> Reply:
    person_id = limits.id_in(mention)
    selection = SaidInSpace(request.place.space_key, person_id)
    said = await selection.memory_ids(request.database)
    # Replies may repeat a message of theirs that has lapsed, and a reading of history may yet bring more.
    if not (
        said
        or await lapsed.find(request.database, selection.rows(tables.LAPSED.keys))
        or await exclusions.is_reading(request.database, selection.space)
    ):
        parts.paused_turns.erase(selection)
        return Reply(
            tr(
                "I have nothing that {person} said here. Name the person by a mention, or by their id.",
                person=person_id,
            )
        )
    confirm = ERASE_PERSON.button(
        N_("Erase"), PersonInSpace(request.place.space_key, person_id), final=True, danger=True
    )
    return Reply(
        tr(
            "Erase the {things} from what {person} said in the channels here? Their DMs stay. It cannot be undone.",
            things=counts.memories(len(said)),
            person=person_id,
        ),
        buttons=await buttons.offer(request, [confirm, CANCEL_BUTTON]),
    )


def _require_admin_of(request: Request, space: SpaceKey) -> None:
    """Check again at a press, because a button can outlast its owner's rights."""
    require_admin(request)
    if request.place.space_key != space:
        raise RefusalError(tr("That button is for another server or workspace, so nothing changed."))


async def confirm_erase(parts: Parts, request: Request, value: PersonInSpace) -> Reply:
    space, person_id = value
    _require_admin_of(request, space)
    entry = auditing.entry(request, f"erased what {person_id} said")
    erased = await parts.erasure.erase(SaidInSpace(space, person_id), entry=entry)
    return Reply(
        tr("Erased {things}, and my replies that repeated them.", things=counts.memories(erased.memories))
    )


async def show_audit(parts: Parts, request: Request, _: str) -> Reply:
    return await audit_page(parts, request, AuditPage(request.place.space_key, 1))


async def audit_page(parts: Parts, request: Request, value: AuditPage) -> Reply:
    space, page = value
    _require_admin_of(request, space)
    shown, _, beside = lists.paged(await audit.latest(request.database, space), page)
    return Reply(
        tr("What admins changed here, newest first:") if shown else tr("No admin has changed anything here."),
        items=[
            Item(
                wording.day_and_time(at.astimezone(request.timezone)), one_line(f"{e.actor} {e.change}", 300)
            )
            for at, e in shown
        ],
        buttons=await buttons.offer(
            request, [AUDIT_PAGE.button(label, AuditPage(space, to)) for label, to in beside]
        ),
    )
