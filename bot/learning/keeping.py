"""Adds a fact to what is known: a repeat strengthens, a contradiction replaces, and doubt keeps both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.learning import sensitive
from bot.learning.claims import Relation, claim_of, relation
from bot.learning.statements import Statement
from bot.services import Services
from memory.index.documents import stems
from memory.records import Fact, Memory, Person, Place, Reach, Turn
from memory.store import facts, jobs, memories, people
from memory.store.database import Transaction
from memory.words import fold


class Kept(NamedTuple):
    fact: Fact
    is_new: bool
    replaced: Sequence[Fact] = ()


async def keep(
    transaction: Transaction, fact: Fact, *, replaces: int | None = None, index_delay: float = 0
) -> Kept | None:
    """None if the person has no room for another."""
    owner, claim = str(fact.owner), claim_of(fact.text, fact.speaker)
    outdated = []
    for old in await facts.about(transaction, owner, claim.subject, or_id=replaces):
        verdict = relation(claim, claim_of(old.text, old.speaker))
        # Saving a fact again in another place is how a person makes it usable there. Learning never does that.
        if verdict is Relation.REPEATS and (fact.learned or _same_audience(fact, old)):
            await facts.strengthen(transaction, old, saved_with=None if fact.learned else fact.importance)
            return Kept(old, is_new=False)
        if verdict is Relation.CONTRADICTS or (verdict is Relation.UNSURE and old.id == replaces):
            outdated.append(old)
    if not outdated and not await facts.has_room(transaction, owner):
        return None
    fact = await facts.add(transaction, replace(fact, subject=claim.subject), index_delay=index_delay)
    # Learning runs late, so what it finds may have been overtaken already.
    if newer := next((old for old in outdated if old.at > fact.at), None):
        await facts.retire(transaction, fact, by=newer)
        return Kept(fact, is_new=False)
    for old in outdated:
        await facts.retire(transaction, old, by=fact)
    return Kept(fact, is_new=True, replaced=outdated)


def _same_audience(one: Fact, other: Fact) -> bool:
    return (one.channel, one.era, one.access) == (other.channel, other.era, other.access)


async def learn(services: Services, turn: Turn, statements: Sequence[Statement]) -> bool:
    """Keep what a message told, and say whether any of it is now known."""
    person = Person.from_key(str(turn.owner))
    if not sensitive.allowed(services.settings, person.platform):
        statements = [s for s in statements if not sensitive.is_sensitive(f"{s.text} {s.quote}")]
    if not statements:
        return False
    topics = [statement.topic or await services.topics.of(statement.text) for statement in statements]
    kept: list[Kept | None] = []
    async with services.database.write() as transaction:
        # The message may have been erased, or its owner may have paused, while a model was thinking.
        now = await memories.by_ids(transaction, [turn.id])
        if not now or await people.has_paused(transaction, person.key):
            return False
        earlier = await facts.learned_from(transaction, turn.id)
        for statement, topic in zip(statements, topics, strict=True):
            if not any(_same_words(statement, fact) for fact in earlier):
                fact = _as_fact(now[0], statement, topic)
                kept.append(await keep(transaction, fact, replaces=statement.replaces))
    new = [one.fact.id for one in kept if one and one.is_new]
    await services.worker.run_now(jobs.INDEX, new)
    if new and turn.source and (platform := services.platforms.get(person.platform)):
        await platform.react(person, Place.of(turn), turn.source)
    return any(kept) or bool(earlier)


def _same_words(statement: Statement, fact: Fact) -> bool:
    """The tool, the model and the fallback can each come to the same words, yet one quote can hold two facts."""
    new, old = fold(statement.quote), fold(fact.quote or fact.text)
    shared = stems(new) & stems(old)
    one, other = stems(statement.text) & shared, stems(fact.text) & shared
    return (new in old or old in new) and (one <= other or other <= one)


def _as_fact(turn: Memory, statement: Statement, topic: str) -> Fact:
    return Fact(
        **{name: getattr(turn, name) for name in _INHERITED},
        text=statement.text,
        reach=Reach.USUAL if turn.reach is Reach.USUAL else Reach.DIRECT,
        category=statement.kind,
        topic=topic,
        importance=statement.importance,
        confidence=statement.confidence,
        learned=True,
        turn_id=turn.id,
        quote=statement.quote,
    )


_INHERITED = ("at", "owner", "speaker", "space", "channel", "conversation", "access", "era", "source", "link")
