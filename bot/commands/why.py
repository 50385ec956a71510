"""A reply's receipt, for the person whom it answered and, in part, for an admin."""

from dataclasses import replace

from bot.commands.spec import CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Reply
from bot.policy.audiences import private_audience
from bot.replies import actions, buttons, lists, previews
from bot.replies.actions import ReceiptPage
from bot.request import Request
from bot.services import Services
from bot.text import counts, wording
from bot.text.translation import N_, plural, tr
from memory.kinds import turns
from memory.recall.reader import Reader
from memory.store.database import Database


async def why(services: Services, request: Request, _: str) -> Reply:
    if not request.remembering:
        # The latest stored reply would pass for the latest reply.
        return Reply(tr("Your memory is off, so I keep neither my replies to you nor what they drew on."))
    latest = await turns.latest_reply_id(services.database, request.person.key, request.place)
    if latest is None:
        return Reply(tr("I have no stored reply to you here."))
    return await show_receipt(services, request, ReceiptPage(latest, 1))


async def show_receipt(services: Services, request: Request, wanted: ReceiptPage) -> Reply:
    reply_id, page = wanted
    if not (receipt := await (await services.wide_reader(request)).receipt(reply_id)):
        raise RefusalError(tr("That reply has been erased, and its receipt with it."))
    if receipt.answered != request.person.key:
        if request.event.admin and not request.place.is_direct:
            return await for_admin(services.database, request, reply_id, page)
        raise RefusalError(tr("Only the person whom I answered can see why."))
    behind = sorted(receipt.recalled, key=lambda memory: memory.at, reverse=True)
    heading = tr(
        "For that reply I had {messages} of our conversation, and {memories}",
        messages=counts.messages(receipt.recent_count),
        memories=counts.memories(len(behind)),
    )
    heading = wording.labelled(heading) if behind else tr("{sentence}.", sentence=heading)
    return await previews.forgettable_page(
        services.database,
        request,
        heading,
        behind,
        page,
        lambda label, to: actions.WHY.button(label, ReceiptPage(reply_id, to)),
    )


async def for_admin(database: Database, request: Request, reply_id: int, page: int) -> Reply:
    """Return the messages and notes of this channel behind a public reply. All else is only counted."""
    if not (receipt := await channel_reader(database, request).public_receipt(reply_id)):
        raise RefusalError(tr("An admin can trace only a reply that was posted in this channel."))
    behind = sorted(receipt.shown, key=lambda memory: memory.at, reverse=True)
    shown, page, beside = lists.paged(behind, page)
    turn_to = [actions.WHY.button(label, ReceiptPage(reply_id, to)) for label, to in beside]
    return Reply(
        tr(
            "That reply drew on {facts} and {others}, which I cannot show you, and on these from this channel:",
            facts=counts.facts(receipt.facts),
            others=plural("{count} other memory", "{count} other memories", receipt.others),
        ),
        items=lists.as_items(request, shown, (page - 1) * lists.PAGE + 1),
        buttons=await buttons.offer(database, request, turn_to),
        memories=behind,
    )


def channel_reader(database: Database, request: Request) -> Reader:
    """Return an admin's reader of this channel, which also hears people who are blocked."""
    return Reader(database, replace(private_audience(request), blocked=frozenset(), private=False))


COMMANDS = (CommandSpec("memory why", N_("Show the memories behind my latest reply to you here."), why),)
BUTTONS = (handles(actions.WHY, show_receipt),)
