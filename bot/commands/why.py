"""A reply's receipt, for the person whom it answered."""

from bot.commands.forget import forgettable_page
from bot.commands.spec import Action, CommandSpec
from bot.events import Reply
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from bot.text.wording import counted
from memory.records import Turn
from memory.store import memories, receipts, turns


async def why(request: Request, _: str) -> Reply:
    if not request.remembering:
        # The latest stored reply would pass for the latest reply.
        return Reply("Your memory is off, so I keep neither my replies to you nor what they drew on.")
    latest = await turns.latest_reply(request.database, request.person.key, request.place)
    if latest is None:
        return Reply("I have no stored reply to you here.")
    return await show_receipt(request, (latest.id, 1))


async def show_receipt(request: Request, value: tuple[int, int]) -> Reply:
    reply_id, page = value
    reply = next(iter(await memories.by_ids(request.database, [reply_id])), None)
    if not isinstance(reply, Turn):
        raise RefusalError("That reply has been erased, and its receipt with it.")
    if reply.answers != request.person.key:
        raise RefusalError("Only the person whom I answered can see why.")
    held = await receipts.of(request.database, reply.id)
    recalled = await memories.by_ids(request.database, [one for one, yes in held.items() if yes])
    behind = sorted(filter(request.private_audience.may_hear, recalled), key=lambda m: m.at, reverse=True)
    recent = counted(sum(not yes for yes in held.values()), "message")
    heading = (
        f"For that reply I had {recent} of our conversation, and {counted(len(behind), 'memory', 'memories')}"
    )
    heading += ":" if behind else "."
    return await forgettable_page(
        request, heading, behind, page, lambda label, to: Choice(label, "why", (reply_id, to))
    )


COMMANDS = (CommandSpec("memory why", "Show the memories behind my latest reply to you here.", why),)
ACTIONS: dict[str, Action] = {"why": show_receipt}
