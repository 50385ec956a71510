"""A reply's receipt, for the person whom it answered."""

from bot.commands.spec import CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Reply
from bot.replies import actions, previews
from bot.replies.actions import ReceiptPage
from bot.request import Request
from bot.services import Services
from bot.text.wording import counted
from memory import turns


async def why(services: Services, request: Request, _: str) -> Reply:
    if not request.remembering:
        # The latest stored reply would pass for the latest reply.
        return Reply("Your memory is off, so I keep neither my replies to you nor what they drew on.")
    latest = await turns.latest_reply_id(services.database, request.person.key, request.place)
    if latest is None:
        return Reply("I have no stored reply to you here.")
    return await show_receipt(services, request, ReceiptPage(latest, 1))


async def show_receipt(services: Services, request: Request, wanted: ReceiptPage) -> Reply:
    reply_id, page = wanted
    if not (receipt := await (await services.wide_reader(request)).receipt(reply_id)):
        raise RefusalError("That reply has been erased, and its receipt with it.")
    if receipt.answered != request.person.key:
        raise RefusalError("Only the person whom I answered can see why.")
    behind = sorted(receipt.recalled, key=lambda memory: memory.at, reverse=True)
    recent = counted(receipt.recent_count, "message")
    heading = (
        f"For that reply I had {recent} of our conversation, and {counted(len(behind), 'memory', 'memories')}"
    )
    heading += ":" if behind else "."
    return await previews.forgettable_page(
        services.database,
        request,
        heading,
        behind,
        page,
        lambda label, to: actions.WHY.button(label, ReceiptPage(reply_id, to)),
    )


COMMANDS = (CommandSpec("memory why", "Show the memories behind my latest reply to you here.", why),)
BUTTONS = (handles(actions.WHY, show_receipt),)
