"""Saving a fact, by command, from a message's menu or through the model, and choosing where it is used."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic.json_schema import SkipJsonSchema

from bot.conversation.exchange import Exchange
from bot.conversation.reports import Mark, Report
from bot.conversation.tools import BadCallError, Toolbox
from bot.errors import RefusalError
from bot.events import Reply, Shortcut
from bot.features.facts import display
from bot.features.facts.parts import Parts
from bot.learning.proposals import Proposal
from bot.policy import consent
from bot.policy.consent import require_remembering
from bot.replies import buttons, lists
from bot.replies.buttons import Action, Choice
from bot.request import Request
from bot.text import translation
from bot.text.redaction import clean
from bot.text.translation import N_, tr
from memory.kinds import facts, turns
from memory.kinds.facts import Kept
from memory.lifecycle.selections import Memories
from memory.records import Fact, Reach
from memory.words import last_question

GONE = N_("That fact has been forgotten or edited, so nothing changed.")
SAVED_IMPORTANCE = 0.8  # The person chose to save it.


class NewReach(NamedTuple):
    fact_id: int
    reach: Reach


class Saved(NamedTuple):
    fact_id: int
    turn_id: int
    replaced: list[int]


UNDO_SAVE = Action("undo save", TypeAdapter(Saved))
SET_REACH = Action("reach", TypeAdapter(NewReach))


def no_room() -> RefusalError:
    return RefusalError(
        tr(
            "I keep at most {most} facts for each person. Use /forget to make room.",
            most=translation.number(facts.MAX_PER_PERSON),
        )
    )


def check_length(text: str) -> None:
    if len(text) > facts.MAX_CHARACTERS:
        raise RefusalError(
            tr(
                "A fact can have at most {most} characters, and that has {length}. Shorten it, or save it as several.",
                most=translation.number(facts.MAX_CHARACTERS),
                length=translation.number(len(text)),
            )
        )


async def remember(
    parts: Parts, request: Request, text: str, *, link: str | None = None, dms_only: bool = False
) -> Reply:
    require_remembering(request)
    check_length(text)
    (verdict,) = await parts.classifier.judge_or_default([text])
    fact = Fact(
        **request.origin,
        text=text,
        owner=request.person.key,
        speaker=request.speaker,
        source=request.event.id,
        link=link,
        reach=Reach.DIRECT if dms_only else Reach.USUAL,
        category=verdict.kind,
        topic=await parts.topics.of(text),
        importance=max(verdict.importance, SAVED_IMPORTANCE),
    )
    try:
        kept = await parts.facts.save(fact)
    except facts.FactLimitError:
        raise no_room() from None
    opening = N_("Remembered: {text}") if kept.is_new else N_("Already remembered: {text}")
    reply = await confirmation(request, kept.fact, opening)
    replaced = [tr("It replaces: {text}", text=lists.shown_text(old)) for old in kept.replaced[:3]]
    return replace(reply, text="\n".join([reply.text, *replaced]))


async def remember_message(parts: Parts, request: Request, shortcut: Shortcut) -> Reply:
    if shortcut.author != request.person:
        raise RefusalError(tr("I can remember only your own messages this way."))
    if not (text := clean(shortcut.text)):
        raise RefusalError(tr("That message has no text to remember."))
    await parts.admission.admit(request)
    turned = request.state.turned_external_at
    # Words from before outsiders could read the channel are not theirs to hear.
    too_old = turned is not None and shortcut.said_at < turned
    reply = await remember(parts, request, text, link=shortcut.link, dms_only=too_old)
    return await consent.with_notice(parts.settings, request, reply)


class SaveFact(Proposal):
    """Save or update a lasting fact about the person you are answering, when their last message asks you to
    remember it or corrects what you know."""

    # Accepted from a model that gives them, and not asked for.
    topic: SkipJsonSchema[str] = ""
    importance: SkipJsonSchema[float] = 0.5
    confidence: SkipJsonSchema[float] = 0.8


def may_save(parts: Parts, exchange: Exchange) -> bool:
    return parts.settings.learns_in_the_moment and bool(exchange.turn.id)


async def save_fact(parts: Parts, toolbox: Toolbox, proposal: SaveFact) -> Report:
    request, context, learner = toolbox.exchange.request, toolbox.context, parts.learner
    known = [memory for memory in context.memories if isinstance(memory, Fact) and not memory.replaced_at]
    asked = last_question(next((turn.text for turn in context.recent[-1:] if not turn.owner), ""))
    for turn in reversed(context.unanswered):
        if toolbox.may_be_steered:
            found = await learner.in_own_words(request.person, turn, proposal)
        else:
            found = await learner.verified(
                request.person, turn, proposal, known=known, asked=asked, timezone=request.timezone
            )
        if found and (kept := await learner.keep(request.person, turn, [found])):
            return _saved(found.fact, kept[-1], turn.id, steered=toolbox.may_be_steered)
    raise BadCallError("not saved. Tell them that /remember can save it")


def _saved(fact: Fact, kept: Kept, turn_id: int, *, steered: bool) -> Report:
    """Return the report. It shows what was just said, since a known fact that this repeats may be from elsewhere."""
    lines = [tr("Remembered: {text}", text=lists.shown_text(fact))]
    lines += [tr("It replaces: {text}", text=lists.shown_text(old)) for old in kept.replaced]
    undo = UNDO_SAVE.pressed(Saved(kept.fact.id, turn_id, [old.id for old in kept.replaced]))
    result = "Saved in their own words. No older fact was changed." if steered else "Saved."
    return Report(Mark.DONE, " – ".join(lines), result, undo if kept.is_new else None)


async def undo_save(parts: Parts, request: Request, saved: Saved) -> Reply:
    fact = await own_fact(request, saved.fact_id)
    await turns.leave_unlearned(request.database, saved.turn_id, fact.quote or fact.text)
    for old in await request.reader.by_ids(saved.replaced):
        if isinstance(old, Fact) and old.replaced_by == fact.id:
            with suppress(facts.FactLimitError):  # /memory history can still restore it.
                await parts.facts.restore(old)
    await parts.erasure.erase(Memories([fact.id]))
    return Reply(tr("Undone: I no longer hold that as a fact. Your message stays until you /forget it."))


async def own_fact(request: Request, fact_id: int) -> Fact:
    if not (fact := await request.reader.by_id(Fact, fact_id)):
        raise RefusalError(tr(GONE))
    return fact


async def set_reach(parts: Parts, request: Request, new: NewReach) -> Reply:
    fact = await own_fact(request, new.fact_id)
    if not (changed := await parts.edits.set_fact_reach(fact, new.reach)):
        raise RefusalError(tr(GONE))
    opening = (
        N_("Already so, and nothing changed: {text}") if fact.reach is new.reach else N_("Changed: {text}")
    )
    return await confirmation(request, changed, opening)


def reach_choices(fact: Fact) -> list[Choice]:
    return [
        SET_REACH.button(N_("Only in DMs"), NewReach(fact.id, Reach.DIRECT)),
        SET_REACH.button(N_("Everywhere"), NewReach(fact.id, Reach.EVERYWHERE)),
    ]


async def confirmation(request: Request, fact: Fact, opening: str) -> Reply:
    """Return a fact, in the `{text}` of an untranslated `opening`, with where it is used."""
    (where,) = await display.where_used(request.database, [fact])
    text = "\n".join([tr(opening, text=lists.shown_text(fact)), tr("I'll use it {where}.", where=where)])
    return Reply(text, buttons=await buttons.offer(request, reach_choices(fact)), memories=[fact])
