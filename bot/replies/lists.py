"""How memories are shown to their owner."""

import math
from collections.abc import Sequence
from typing import TypeVar

from bot.events import Item
from bot.replies import actions
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text import wording
from bot.text.addresses import unclickable
from bot.text.translation import N_, tr
from bot.text.wording import one_line
from memory.records import Access, Fact, FactKind, Memory, Note, Reach, Summary
from memory.store import places
from memory.store.database import Sql

T = TypeVar("T")

PAGE = 10
ITEM_CHARACTERS = 200
_KIND_NAMES = {
    FactKind.IDENTITY: N_("identity"),
    FactKind.PREFERENCE: N_("preference"),
    FactKind.HABIT: N_("habit"),
    FactKind.EVENT: N_("event"),
    FactKind.INSTRUCTION: N_("instruction"),
}


def paged(
    everything: Sequence[T], page: int, size: int = PAGE
) -> tuple[Sequence[T], int, list[tuple[str, int]]]:
    """Return one page, its number once brought into range, and the label and number of each page beside it."""
    pages = max(1, math.ceil(len(everything) / size))
    page = min(max(page, 1), pages)
    beside = [
        (label, to) for label, to in ((N_("Previous"), page - 1), (N_("Next"), page + 1)) if 1 <= to <= pages
    ]
    return everything[(page - 1) * size : page * size], page, beside


def position(page: int, count: int) -> str:
    """Return which page this is of a list with `count` entries."""
    return tr("page {page} of {pages}", page=page, pages=math.ceil(count / PAGE))


def kind_name(kind: FactKind | None) -> str:
    return tr(_KIND_NAMES[kind]) if kind else tr("fact")


async def where_used(sql: Sql, facts: Sequence[Fact]) -> list[str]:
    """Return, in words, where each fact is used."""
    channels = await places.describe(sql, (fact.channel for fact in facts))

    def describe(fact: Fact) -> str:
        source = channels.get(fact.channel)
        if fact.reach is Reach.EVERYWHERE and not (source and source.is_off):
            return tr("everywhere")
        if fact.reach is Reach.DIRECT or not source or source.is_off:
            return tr("only in DMs")
        channel = f"#{one_line(source.name, 40)}" if source.name else tr("the channel where you said it")
        if fact.access is source.access is Access.OPEN:
            return tr(
                "in DMs, {channel} and the other channels there that no outsider can read", channel=channel
            )
        return tr("in DMs and {channel}", channel=channel)

    return [describe(fact) for fact in facts]


def shown_text(memory: Memory, limit: int = ITEM_CHARACTERS) -> str:
    """Return a memory on one line. A model's wording comes with the person's own sentence."""
    text = one_line(memory.text, limit)
    if memory.owner is None:  # A model wrote it, and a list has no code to show an address in.
        return unclickable(text)
    return (
        f"{text} – “{one_line(memory.sentence, limit)}”"
        if isinstance(memory, Fact) and memory.sentence
        else text
    )


def day(request: Request, memory: Memory) -> str:
    return wording.day(memory.at.astimezone(request.timezone))


def as_items(request: Request, memories: Sequence[Memory], first: int = 1) -> list[Item]:
    def source(memory: Memory) -> str:
        if isinstance(memory, Fact) and memory.replaced_at:
            return tr("outdated fact")
        if isinstance(memory, Note):
            return tr("note by {name}", name=one_line(memory.speaker, 40))
        if isinstance(memory, Fact):
            return tr("fact")
        if isinstance(memory, Summary):
            return tr("summary")
        return tr("your message") if memory.owner == request.person.key else one_line(memory.speaker, 40)

    return [
        Item(f"{number}.", shown_text(m), f"{source(m)}, {day(request, m)}", m.link)
        for number, m in enumerate(memories, first)
    ]


def number_of(request: Request, memory: Memory) -> int | None:
    """Return the number that /memory edit takes for a memory, if it is one of the person's current facts."""
    is_own = memory.owner == request.person.key
    return memory.number if isinstance(memory, Fact) and is_own and not memory.replaced_at else None


async def fact_items(sql: Sql, request: Request, facts: Sequence[Fact]) -> list[Item]:
    return [
        Item(
            f"{fact.number}.",
            shown_text(fact),
            tr(
                "used {where}; {kind}, {day}",
                where=where,
                kind=kind_name(fact.category),
                day=day(request, fact),
            ),
            fact.link,
        )
        for fact, where in zip(facts, await where_used(sql, facts), strict=True)
    ]


def change_buttons(facts: Sequence[Fact]) -> list[Choice]:
    return [actions.SHOW_FACT.button(N_("Change {number}"), fact.id, number=fact.number) for fact in facts]
