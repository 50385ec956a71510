"""`confidant eval`: how well the admin's learning model does on a small bundled, model-labelled set."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from adapters.cli.evaluation.sandbox import temporary_bot, with_progress
from adapters.console.events import PLATFORM, Session
from adapters.console.line import Line
from bot.learning import proposals
from bot.llm.chat import ChatModel
from bot.llm.completion import Completion
from bot.llm.errors import ModelError
from bot.services import Services
from bot.settings import Settings
from bot.text.wording import one_line
from memory.records import ChannelKey, Fact, Person, PersonKey, Place
from memory.store import facts, jobs, turns

NO_MODEL = "No model is set, so this measures the built-in learner."


@dataclass(frozen=True)
class Case:
    messages: Sequence[str]
    fact: str | None = None  # A pattern for what should be learned. None where nothing should be.
    outdated: str | None = None  # A pattern for the earlier fact that it should replace.

    def verdict(self, fact: Fact) -> str:
        """Return found, replaced, stale or invented, for a fact that was stored in this case."""
        if self.fact and re.search(self.fact, fact.text, re.IGNORECASE):
            return "replaced" if fact.replaced_at else "found"
        if self.outdated and re.search(self.outdated, fact.text, re.IGNORECASE):
            return "replaced" if fact.replaced_at else "stale"
        return "invented"


@dataclass(frozen=True)
class Finding:
    case: int
    text: str
    verdict: str
    by_model: bool


@dataclass
class Report:
    model: str | None
    cases: Sequence[Case]
    findings: list[Finding] = field(default_factory=list)
    calls: int = 0
    junk: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    def count(self, verdict: str, by_model: bool) -> int:
        """Return how many facts were invented or, for any other verdict, how many cases got it."""
        findings = [finding for finding in self.findings if finding.by_model == by_model]
        cases = [finding.case for finding in findings if finding.verdict == verdict]
        return len(cases if verdict == "invented" else set(cases))

    @property
    def score(self) -> int:
        """Return how many cases ended right: with their fact, and nothing invented or stale."""
        verdicts = [{f.verdict for f in self.findings if f.case == n} for n in range(len(self.cases))]
        return sum(
            found - {"replaced"} == ({"found"} if case.fact else set())
            for case, found in zip(self.cases, verdicts, strict=True)
        )


class Trial:
    """Puts each case to the core as a new person, and watches what the model answers."""

    def __init__(self, services: Services, session: Session, report: Report) -> None:
        self._services, self._session, self._report = services, session, report
        self._owner, self._channel = PersonKey(""), ChannelKey("")
        self._accepted: set[tuple[str, str | None]] = set()
        # Learning is run from here, so that no retry of one case can fall into another.
        del services.worker.handlers[jobs.LEARN]
        if services.conversation.learning_model:
            self._watch(services.conversation.learning_model)

    async def run(self, number: int, case: Case) -> None:
        person, database = Person(PLATFORM, f"case-{number}", "User"), self._services.database
        self._owner, self._channel = person.key, Place.direct(person).channel_key
        self._accepted.clear()
        for text in case.messages:
            await self._session.send(Line(user=person.id, name=person.name, text=text))
            with suppress(ModelError):
                await self._services.background_learning.run([f"{self._owner} {self._channel}"])
        for fact in [*await facts.replaced(database, person.key), *await facts.current(database, person.key)]:
            by_model = (fact.text, fact.quote) in self._accepted
            self._report.findings.append(Finding(number, fact.text, case.verdict(fact), by_model))

    def _watch(self, model: ChatModel) -> None:
        """Count the model's calls and failures, and judge each of its answers."""
        complete = model.complete

        async def watched(messages: Any, schema: Mapping[str, object] | None = None) -> Completion:
            self._report.calls += 1
            try:
                answer = await complete(messages, schema)
            except ModelError as error:
                self._report.failures[str(error)] += 1
                raise
            await self._judge(answer.text)
            return answer

        model.complete = watched  # type: ignore[method-assign, assignment]

    async def _judge(self, answer: str) -> None:
        """Note which proposed facts pass the learner's checks, and count an answer with none as junk."""
        proposed = proposals.parse(answer)
        batch = await turns.to_learn_from(self._services.database, self._owner, self._channel)
        person, learner = Person.from_key(self._owner), self._services.learner
        known = await facts.current(self._services.database, self._owner)
        checked = [
            await learner.verified(
                person, turn, proposal, known=known, asked="", timezone=self._services.settings.timezone
            )
            for proposal in proposed or []
            for turn in batch
        ]
        self._accepted.update((learned.fact.text, learned.fact.quote) for learned in checked if learned)
        self._report.junk += proposed is None or (bool(proposed) and not any(checked))


def bundled_cases() -> list[Case]:
    document = json.loads(files("adapters.cli.evaluation").joinpath("cases.json").read_text(encoding="utf-8"))
    return [Case(**case) for case in document["cases"]]


async def evaluate(settings: Settings, cases: Sequence[Case], *, by_model: bool = True) -> Report:
    """Put each case to the learning model, if there is one, or else to the classifier. Return what was stored."""
    if not by_model:
        settings = settings.model_copy(update={"model": None, "learning_model": None})
    report = Report(settings.background_model, cases)
    async with temporary_bot(settings, reply_model=None) as (services, core):
        trial = Trial(services, Session(core), report)
        for number, case in enumerate(with_progress(cases, "Learning")):
            await trial.run(number, case)
    return report


def comparison(by_model: Report, by_classifier: Report) -> str:
    """Return which learner did better, and the setting that chooses it."""
    total = len(by_model.cases)
    scores = (
        f"Of {total} cases, the model got {by_model.score} right and the classifier {by_classifier.score}."
    )
    if by_model.score == by_classifier.score:
        return f"{scores} Neither did better."
    better = "model" if by_model.score > by_classifier.score else "classifier"
    return f"{scores} The {better} did better: CONFIDANT_LEARNER={better} chooses it."


def lines(report: Report, *, every_fact: bool = False) -> Iterator[str]:
    """Yield the report's lines."""
    wanted = sum(bool(case.fact) for case in report.cases)
    updates = sum(bool(case.outdated) for case in report.cases)
    yield f"Model: {report.model}" if report.model else NO_MODEL
    yield f"Model-labelled set: {wanted - updates} disclosures, {updates} updates, {len(report.cases) - wanted} traps."
    yield ""
    learners = {True: "The model", False: "Its fallback"} if report.model else {False: "Built-in learner"}
    for by_model, name in learners.items():
        found, invented, stale = (
            report.count(verdict, by_model) for verdict in ("found", "invented", "stale")
        )
        yield f"{name}: found {found} of {wanted}, invented {invented}, left stale {stale} of {updates}."
    if report.model:
        yield f"Calls: {report.calls}, of which {report.failures.total()} failed and {report.junk} gave junk."
        yield from (f"  {count} failed because {reason}." for reason, count in report.failures.most_common())
    listed = [
        finding for finding in report.findings if every_fact or finding.verdict in ("invented", "stale")
    ]
    if listed:
        yield ""
    for finding in listed:
        yield f"{finding.verdict:8}  {learners[finding.by_model]}: {one_line(finding.text, 200)}"
