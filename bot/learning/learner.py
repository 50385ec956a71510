"""Turns what a message told into facts, for the reply's tool and for background learning alike."""

from collections.abc import Mapping, Sequence

from bot.events import Platform
from bot.learning import evidence, sensitive
from bot.learning.proposals import Proposal
from bot.learning.statements import Statement, classify
from bot.learning.topics import Topics
from bot.settings import Settings
from bot.text.redaction import clean
from bot.text.wording import one_line
from memory.facts import MAX_CHARACTERS, Facts, Learned
from memory.index.protocol import Embedder
from memory.records import Fact, Person, Place, Role, Turn
from memory.turns import BackgroundWork
from memory.words import words_of


def background_work(settings: Settings, role: Role) -> BackgroundWork:
    """Return the jobs that a turn with this role needs."""
    has_model = bool(settings.background_model)
    return BackgroundWork(
        learn=role is Role.ADDRESSED and settings.learns_in_background,
        learn_in_batches=has_model,
        summarise=has_model and role not in (Role.CONTEXT, Role.LISTING),
    )


class Learner:
    def __init__(
        self,
        settings: Settings,
        facts: Facts,
        embedder: Embedder,
        topics: Topics,
        platforms: Mapping[str, Platform],
    ) -> None:
        self._settings = settings
        self._facts = facts
        self._embedder = embedder
        self._topics = topics
        self._platforms = platforms

    async def verify(
        self, proposal: Proposal, turns: Sequence[Turn], shown: Sequence[Fact]
    ) -> tuple[Turn, Statement] | None:
        """Return a model's proposal as a statement, with the turn that supports it, or None if none does."""
        text, quote = clean(proposal.text), clean(proposal.quote)
        turn = evidence.source_of(quote, turns)
        if not (turn and 0 < len(text) <= MAX_CHARACTERS and proposal.confidence >= 0.3):
            return None
        if proposal.sensitive and not sensitive.allowed(self._settings, Place.of(turn).platform):
            return None
        text = evidence.dated(text, quote, turn, self._settings.timezone)
        if not await evidence.supports(turn, quote, text, self._embedder):
            return None
        # A model may not think much of an allergy or a name, but the profile must.
        _, at_least = classify(quote) or (None, 0)
        outdated = (
            f.id for f in shown if proposal.replaces and words_of(f.text) == words_of(proposal.replaces)
        )
        return turn, Statement(
            text=text,
            quote=quote,
            kind=proposal.kind,
            topic=one_line(clean(proposal.topic), 40),
            importance=at_least if at_least >= 0.9 else min(max(0, proposal.importance), 0.9),
            confidence=min(proposal.confidence, 1),
            replaces=next(outdated, None),
        )

    async def keep(self, person: Person, turn: Turn, statements: Sequence[Statement]) -> bool:
        """Keep what a person's message told, and return whether any of it is now known."""
        if not sensitive.allowed(self._settings, person.platform):
            statements = [s for s in statements if not sensitive.is_sensitive(f"{s.text} {s.quote}")]
        if not statements:
            return False
        learned = [Learned(await self._as_fact(person, turn, s), s.replaces) for s in statements]
        known = await self._facts.learn(turn.id, learned)
        platform = self._platforms.get(person.platform)
        if platform and turn.source and any(kept.is_new for kept in known):
            await platform.react(person, Place.of(turn), turn.source)
        return bool(known)

    async def _as_fact(self, person: Person, turn: Turn, statement: Statement) -> Fact:
        return Fact(
            **turn.origin,
            text=statement.text,
            owner=person.key,
            speaker=turn.speaker,
            source=turn.source,
            link=turn.link,
            category=statement.kind,
            topic=statement.topic or await self._topics.of(statement.text),
            importance=statement.importance,
            confidence=statement.confidence,
            learned=True,
            turn_id=turn.id,
            quote=statement.quote,
        )
