"""Saving a fact, and choosing where it is used."""

from dataclasses import replace

from bot import buttons
from bot.buttons import Choice
from bot.commands import views
from bot.commands.spec import Action, Argument, CommandSpec
from bot.events import Reply
from bot.request import RefusalError, Request
from bot.wording import one_line
from memory.records import Fact, Reach
from memory.store import claims, facts, jobs, memories

SAVED_IMPORTANCE = 0.8  # The person chose to save it.
FALLBACK_INDEX_DELAY = 5  # The job is run at once from here; the queue takes it only after a crash.


def check_length(text: str) -> None:
    if len(text) > facts.MAX_CHARACTERS:
        raise RefusalError(
            f"A fact can have at most {facts.MAX_CHARACTERS:,} characters, and that has {len(text):,}. "
            "Shorten it, or save it as several."
        )


async def remember(request: Request, text: str) -> Reply:
    request.require_remembering()
    check_length(text)
    owner = request.person.key
    fact = Fact(
        **request.origin,
        text=text,
        owner=owner,
        speaker=request.speaker,
        source=request.event.id,
        importance=SAVED_IMPORTANCE,
    )
    async with request.database.write() as transaction:
        copies = await facts.with_text(transaction, owner, text)
        if known := next(
            (f for f in copies if (f.channel, f.era, f.access) == (fact.channel, fact.era, fact.access)), None
        ):
            fact = known
        elif await facts.count(transaction, owner) >= facts.MAX_PER_PERSON:
            raise RefusalError(
                f"I keep at most {facts.MAX_PER_PERSON:,} facts for each person. Use /forget to make room."
            )
        else:
            fact = await facts.add(transaction, fact, index_delay=FALLBACK_INDEX_DELAY)
            if request.event.id:
                await claims.attach(transaction, fact.channel, request.event.id, fact.id)
    await request.services.worker.run_now(jobs.INDEX, [fact.id])
    return await confirmation(request, fact, "Already remembered" if known else "Remembered")


async def set_reach(request: Request, value: tuple[int, str]) -> Reply:
    fact_id, reach = value[0], Reach(value[1])
    async with request.database.write() as transaction:
        fact = next(iter(await memories.by_ids(transaction, [fact_id])), None)
        if not isinstance(fact, Fact):
            raise RefusalError("That fact has been forgotten or edited, so nothing changed.")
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
    (where,) = await views.where_used(request, [fact])
    text = f"{opening}: {one_line(fact.text, views.ITEM_CHARACTERS)}\nI'll use it {where}."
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
