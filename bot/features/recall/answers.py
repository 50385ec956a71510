"""A private answer, and any reply's receipt: for the person whom it answered and, in part, for an admin."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import TypeAdapter

from bot.conversation import pipeline
from bot.errors import RefusalError
from bot.events import Reply, Shortcut
from bot.features.recall.parts import Parts
from bot.replies import buttons, lists
from bot.replies.buttons import Action
from bot.request import Request
from bot.text import counts, wording
from bot.text.translation import N_, plural, tr
from bot.text.wording import one_line
from memory.kinds import turns
from memory.records import Fact, Memory, Turn
from memory.repeats import gist


class ReceiptPage(NamedTuple):
    reply_id: int
    page: int


WHY = Action("why", TypeAdapter(ReceiptPage))


async def ask(parts: Parts, request: Request, question: str) -> Reply:
    reply, stored = await pipeline.ask(parts.conversation, request, question)
    if not (stored and reply.memories):
        return reply
    opener = WHY.button(N_("Why this answer?"), ReceiptPage(stored.id, 1), keeps_message=True)
    return replace(reply, buttons=[*reply.buttons, *await buttons.offer(request, [opener])])


async def why(parts: Parts, request: Request, _: str) -> Reply:
    if not request.remembering:
        # The latest stored reply would pass for the latest reply.
        return Reply(tr("Your memory is off, so I keep neither my replies to you nor what they drew on."))
    latest = await turns.latest_reply_id(request.database, request.person.key, request.place)
    if latest is None:
        return Reply(tr("I have no stored reply to you here."))
    return await show_receipt(parts, request, ReceiptPage(latest, 1))


async def why_this(parts: Parts, request: Request, shortcut: Shortcut) -> Reply:
    reply = await turns.header(request.database, request.place, shortcut.message_id)
    if reply is None or reply.owner:
        raise RefusalError(tr("That is not an answer of mine that I still have."))
    return await show_receipt(parts, request, ReceiptPage(reply.id, 1))


async def why_latest(parts: Parts, request: Request, _: str) -> Reply:
    if not (latest := await turns.latest_reply_id(request.database, None, request.place)):
        return Reply(tr("I have no stored reply here."))
    return await _for_admin(request, latest, 1)


async def show_receipt(parts: Parts, request: Request, wanted: ReceiptPage) -> Reply:
    reply_id, page = wanted
    if not (receipt := await (await parts.audiences.reader(request)).receipt(reply_id)):
        raise RefusalError(tr("That reply has been erased, and its receipt with it."))
    if receipt.answered != request.person.key:
        if request.event.admin and not request.place.is_direct:
            return await _for_admin(request, reply_id, page)
        raise RefusalError(tr("Only the person whom I answered can see why."))
    behind = receipt.recalled
    heading = tr(
        "For that reply I had {messages} of our conversation, and {memories}",
        messages=counts.messages(receipt.recent_count),
        memories=counts.memories(len(behind)),
    )
    heading = wording.labelled(heading) if behind else tr("{sentence}.", sentence=heading)
    shown, page, beside = lists.paged(behind, page)
    first = (page - 1) * lists.PAGE + 1
    choices = lists.forget_buttons(request, shown, first)
    choices += [WHY.button(label, ReceiptPage(reply_id, to)) for label, to in beside]
    items = [
        replace(item, detail=tr("cited: {source}", source=item.detail))
        if memory.id in receipt.cited
        else item
        for memory, item in zip(
            shown, lists.as_items(request, _with_each_sentence_once(shown), first), strict=True
        )
    ]
    return Reply(heading, items=items, buttons=await buttons.offer(request, choices), memories=behind)


def _with_each_sentence_once(page: Sequence[Memory]) -> list[Memory]:
    """Return a page in which a fact has its sentence only if that adds to its wording, and to the rest of the page."""
    said = [one_line(memory.text, lists.ITEM_CHARACTERS) for memory in page if isinstance(memory, Turn)]
    shown: list[Memory] = []
    for memory in page:
        if isinstance(memory, Fact) and (sentence := memory.sentence):
            if gist(sentence) == gist(memory.text) or any(sentence in text for text in said):
                shown.append(replace(memory, quote=None))
                continue
            said.append(sentence)
        shown.append(memory)
    return shown


async def _for_admin(request: Request, reply_id: int, page: int) -> Reply:
    """Return the messages and notes of this channel behind a public reply. All else is only counted."""
    if not (receipt := await request.admins_reader.public_receipt(reply_id)):
        raise RefusalError(tr("An admin can trace only a reply that was posted in this channel."))
    behind = sorted(receipt.shown, key=lambda memory: memory.at, reverse=True)
    shown, page, beside = lists.paged(behind, page)
    turn_to = [WHY.button(label, ReceiptPage(reply_id, to)) for label, to in beside]
    return Reply(
        tr(
            "That reply drew on {facts} and {others}, which I cannot show you, and on these from this channel:",
            facts=counts.facts(receipt.facts),
            others=plural("{count} other memory", "{count} other memories", receipt.others),
        ),
        items=lists.as_items(request, shown, (page - 1) * lists.PAGE + 1),
        buttons=await buttons.offer(request, turn_to),
        memories=behind,
    )
