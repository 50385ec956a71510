"""Saving a fact, and choosing where it is used."""

from dataclasses import replace

from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Reply
from bot.learning import keeping
from bot.learning.statements import classify
from bot.replies import buttons, lists
from bot.replies.buttons import Choice
from bot.request import RefusalError, Request
from bot.text.wording import one_line
from memory.records import Fact, FactKind, Reach
from memory.store import claims, facts, jobs, memories
from memory.store.database import Sql

GONE = "That fact has been forgotten or edited, so nothing changed."
SAVED_IMPORTANCE = 0.8  # The person chose to save it.
FALLBACK_INDEX_DELAY = 5  # The job is run at once from here; the queue takes it only after a crash.


def check_length(text: str) -> None:
    if len(text) > facts.MAX_CHARACTERS:
        raise RefusalError(
            f"A fact can have at most {facts.MAX_CHARACTERS:,} characters, and that has {len(text):,}. "
            "Shorten it, or save it as several."
        )


async def remember(request: Request, text: str, *, link: str | None = None, dms_only: bool = False) -> Reply:
    request.require_remembering()
    check_length(text)
    # People often leave the "I" out of what they save.
    kind, importance = classify(text) or classify(f"I {text}") or (FactKind.PREFERENCE, 0)
    fact = Fact(
        **request.origin,
        text=text,
        owner=request.person.key,
        speaker=request.speaker,
        source=request.event.id,
        link=link,
        reach=Reach.DIRECT if dms_only else Reach.USUAL,
        category=kind,
        topic=await request.services.topics.of(text),
        importance=max(importance, SAVED_IMPORTANCE),
    )
    async with request.database.write() as transaction:
        if not (kept := await keeping.keep(transaction, fact, index_delay=FALLBACK_INDEX_DELAY)):
            raise RefusalError(
                f"I keep at most {facts.MAX_PER_PERSON:,} facts for each person. Use /forget to make room."
            )
        if kept.is_new and request.event.id:
            await claims.attach(transaction, fact.channel, request.event.id, kept.fact.id)
    await request.services.worker.run_now(jobs.INDEX, [kept.fact.id])
    reply = await confirmation(request, kept.fact, "Remembered" if kept.is_new else "Already remembered")
    replaced = [f"It replaces: {one_line(old.text, lists.ITEM_CHARACTERS)}" for old in kept.replaced[:3]]
    return replace(reply, text="\n".join([reply.text, *replaced]))


async def own_fact(sql: Sql, request: Request, fact_id: int) -> Fact:
    fact = next(iter(await memories.by_ids(sql, [fact_id])), None)
    if not isinstance(fact, Fact) or fact.owner != request.person.key:
        raise RefusalError(GONE)
    return fact


async def set_reach(request: Request, value: tuple[int, str]) -> Reply:
    fact_id, reach = value[0], Reach(value[1])
    async with request.database.write() as transaction:
        fact = await own_fact(transaction, request, fact_id)
        await facts.set_reach(transaction, fact, reach)
    await request.services.worker.run_now(jobs.INDEX, [fact.id])
    opening = "Already so, and nothing changed" if fact.reach is reach else "Changed"
    return await confirmation(request, replace(fact, reach=reach), opening)


def reach_choices(fact: Fact) -> list[Choice]:
    return [
        Choice("Only in DMs", "reach", (fact.id, Reach.DIRECT)),
        Choice("Everywhere", "reach", (fact.id, Reach.EVERYWHERE)),
    ]


async def confirmation(request: Request, fact: Fact, opening: str) -> Reply:
    (where,) = await lists.where_used(request, [fact])
    text = f"{opening}: {one_line(fact.text, lists.ITEM_CHARACTERS)}\nI'll use it {where}."
    return Reply(text, buttons=await buttons.offer(request, reach_choices(fact)), memories=[fact])


COMMANDS = (
    CommandSpec(
        "remember",
        "Save a fact about you.",
        remember,
        (Argument("text", "What to remember."),),
        rate_limited=True,
        stores=True,
    ),
)
ACTIONS: dict[str, Action] = {"reach": set_reach}
