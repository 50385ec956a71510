"""Saving a fact, and choosing where it is used."""

from dataclasses import replace

from bot.commands.spec import Argument, CommandSpec, handles
from bot.errors import RefusalError
from bot.events import Reply
from bot.policy.consent import require_remembering
from bot.replies import actions, buttons, lists
from bot.replies.actions import NewReach
from bot.replies.buttons import Choice
from bot.request import Request
from bot.services import Services
from bot.text import translation
from bot.text.translation import N_, tr
from memory.kinds import facts
from memory.recall.reader import Reader
from memory.records import Fact, Reach
from memory.store.database import Database

GONE = N_("That fact has been forgotten or edited, so nothing changed.")
SAVED_IMPORTANCE = 0.8  # The person chose to save it.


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
    services: Services, request: Request, text: str, *, link: str | None = None, dms_only: bool = False
) -> Reply:
    require_remembering(request)
    check_length(text)
    (verdict,) = await services.classifier.judge_or_default([text])
    fact = Fact(
        **request.origin,
        text=text,
        owner=request.person.key,
        speaker=request.speaker,
        source=request.event.id,
        link=link,
        reach=Reach.DIRECT if dms_only else Reach.USUAL,
        category=verdict.kind,
        topic=await services.topics.of(text),
        importance=max(verdict.importance, SAVED_IMPORTANCE),
    )
    try:
        kept = await services.facts.save(fact)
    except facts.FactLimitError:
        raise no_room() from None
    opening = N_("Remembered: {text}") if kept.is_new else N_("Already remembered: {text}")
    reply = await confirmation(services.database, request, kept.fact, opening)
    replaced = [tr("It replaces: {text}", text=lists.shown_text(old)) for old in kept.replaced[:3]]
    return replace(reply, text="\n".join([reply.text, *replaced]))


async def own_fact(reader: Reader, fact_id: int) -> Fact:
    if not (fact := await reader.by_id(Fact, fact_id)):
        raise RefusalError(tr(GONE))
    return fact


async def set_reach(services: Services, request: Request, new: NewReach) -> Reply:
    fact = await own_fact(services.private_reader(request), new.fact_id)
    if not (changed := await services.facts.set_reach(fact, new.reach)):
        raise RefusalError(tr(GONE))
    opening = (
        N_("Already so, and nothing changed: {text}") if fact.reach is new.reach else N_("Changed: {text}")
    )
    return await confirmation(services.database, request, changed, opening)


def reach_choices(fact: Fact) -> list[Choice]:
    return [
        actions.SET_REACH.button(N_("Only in DMs"), NewReach(fact.id, Reach.DIRECT)),
        actions.SET_REACH.button(N_("Everywhere"), NewReach(fact.id, Reach.EVERYWHERE)),
    ]


async def confirmation(database: Database, request: Request, fact: Fact, opening: str) -> Reply:
    """Return a fact, in the `{text}` of an untranslated `opening`, with where it is used."""
    (where,) = await lists.where_used(database, [fact])
    text = "\n".join([tr(opening, text=lists.shown_text(fact)), tr("I'll use it {where}.", where=where)])
    return Reply(text, buttons=await buttons.offer(database, request, reach_choices(fact)), memories=[fact])


COMMANDS = (
    CommandSpec(
        "remember",
        N_("Save a fact about you."),
        remember,
        (Argument(N_("text"), N_("What to remember.")),),
        rate_limited=True,
        stores=True,
    ),
)
BUTTONS = (handles(actions.SET_REACH, set_reach),)
