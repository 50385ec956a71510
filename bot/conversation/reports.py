"""What code itself says under an answer: what each tool did or failed to do, whatever the model claims."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from bot.events import Button, Item, Reply
from bot.replies import buttons
from bot.replies.buttons import Choice
from bot.request import Request
from bot.text.translation import N_
from memory.store.offers import OldText

MOST = 10  # A reply has no more items.
MOST_BUTTONS = 18  # Which leaves room for the first-contact notice's and a receipt's.


class Mark(StrEnum):
    DONE = "✓"
    FAILED = "✗"
    QUESTION = "?"
    NOTE = "•"


class Aside(NamedTuple):
    """What only the person may read."""

    text: str
    opener: Choice  # Shows it, where a reply cannot hold anything private.
    choices: Sequence[Choice] = ()  # They mean nothing without the text.


@dataclass(frozen=True)
class Report:
    mark: Mark
    line: str  # All who read the answer read this.
    for_model: str = ""  # The call's result, if that is more than the line.
    undo: Choice | None = None
    choice: Choice | None = None  # Any other button.
    aside: Aside | None = None
    holds: OldText | None = None  # The text in its buttons' payloads, so that erasure reaches that.


async def under(request: Request, reply: Reply, reports: Sequence[Report], *, can_whisper: bool) -> Reply:
    """Return a reply with a line for each report, and with their buttons."""
    # A model that repeats a call changes nothing more.
    reports = [
        r for n, r in enumerate(reports) if r.undo or r.aside or r.line not in (e.line for e in reports[:n])
    ]
    numbered = sum(bool(report.undo) for report in reports) > 1
    items, notices, offered = list(reply.items), list(reply.notices), list[Button]()
    for number, report in enumerate(reports, 1):
        items.append(Item(f"{number}. {report.mark}" if numbered else report.mark, report.line))
        choices = [report.choice] if report.choice else []
        if report.undo:
            label = N_("Undo {number}") if numbered else N_("Undo")
            choices.append(report.undo._replace(label=label, number=number))
        if report.aside and can_whisper:
            notices.append(report.aside.text)
            choices += report.aside.choices
        elif report.aside:
            choices.append(report.aside.opener)
        # The answer to a press must not take the place of the model's.
        beside = [choice._replace(keeps_message=True) for choice in choices]
        offered += await buttons.offer(request, beside, holds=report.holds)
    return replace(reply, items=items, notices=notices, buttons=[*reply.buttons, *offered[:MOST_BUTTONS]])


async def in_private(request: Request, report: Report) -> Reply:
    """Return a report as the whole answer to a command or a button."""
    aside = report.aside
    choices = [
        *(aside.choices if aside else ()),
        *([report.undo._replace(label=N_("Undo"))] if report.undo else ()),
    ]
    text = f"{report.line}\n{aside.text}" if aside else report.line
    return Reply(text, buttons=await buttons.offer(request, choices, holds=report.holds))
