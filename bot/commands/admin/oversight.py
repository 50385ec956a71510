"""Erasing a person from a space, and the record of what admins did."""

from bot.commands.admin import choices
from bot.commands.forget import CANCEL
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Item, Reply
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from bot.text.wording import counted, one_line
from memory import erasure
from memory.store import audit
from memory.store.memories import moment


async def erase(request: Request, mention: str) -> Reply:
    person_id = choices.id_in(mention)
    if not (said := await erasure.said_in_space(request.database, request.place, person_id)):
        return Reply(
            f"I have nothing that {person_id} said here. Name the person by a mention, or by their id."
        )
    confirm = Choice("Erase", "erase person", (request.place.space_key, person_id), final=True, danger=True)
    return Reply(
        f"Erase the {counted(len(said), 'memory', 'memories')} from what {person_id} said in the channels here? "
        "Their DMs stay. It cannot be undone.",
        buttons=await buttons.offer(request, [confirm, CANCEL]),
    )


def _require_admin_of(request: Request, space: str) -> None:
    """A button can outlast its owner's rights."""
    request.require_admin()
    if request.place.space_key != space:
        raise RefusalError("That button is for another server or workspace, so nothing changed.")


async def _erase_confirmed(request: Request, value: tuple[str, str]) -> Reply:
    space, person_id = value
    _require_admin_of(request, space)
    count = await request.services.erasure.erase_from_space(request.place, person_id)
    async with request.database.write() as transaction:
        await choices.note(transaction, request, f"erased what {person_id} said")
    return Reply(f"Erased {counted(count, 'memory', 'memories')}, and my replies that drew on them.")


async def show_audit(request: Request, _: str) -> Reply:
    return await _audit_page(request, (request.place.space_key, 1))


async def _audit_page(request: Request, value: tuple[str, int]) -> Reply:
    space, page = value
    _require_admin_of(request, space)
    shown, _, beside = lists.paged(await audit.latest(request.database, space), page)
    zone = request.services.settings.timezone
    return Reply(
        "What admins changed here, newest first:" if shown else "No admin has changed anything here.",
        items=[
            Item(f"{moment(e.at).astimezone(zone):%Y-%m-%d %H:%M}", one_line(f"{e.actor} {e.change}", 300))
            for e in shown
        ],
        buttons=await buttons.offer(request, [Choice(label, "audit", (space, to)) for label, to in beside]),
    )


COMMANDS = (
    CommandSpec(
        "confidant erase",
        "Admins: erase what a person said in the channels here. Asks first.",
        erase,
        (Argument("person", "Whose words to erase.", names="person"),),
        admin=True,
    ),
    CommandSpec("confidant audit", "Admins: show who changed what.", show_audit, admin=True),
)
ACTIONS: dict[str, Action] = {"erase person": _erase_confirmed, "audit": _audit_page}
