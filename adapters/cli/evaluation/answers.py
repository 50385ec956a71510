"""`confidant eval`: how well the admin's reply model answers from memory, on a small model-written quiz."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from importlib.resources import files

from pydantic import BaseModel

from adapters.cli.evaluation.sandbox import index_only, temporary_bot, with_progress
from adapters.console.events import Session
from adapters.console.line import Line
from bot.settings import Settings
from bot.text.wording import one_line

ANSWER_FORMAT = "Reply with the answer alone, or with UNKNOWN if nobody said it."
CHANNEL = {"channel": "team", "access": "open"}
ASKED_AFTER = timedelta(days=30)


class Question(BaseModel):
    text: str
    answer: str  # A pattern for the whole answer, so that listing every candidate does not pass.


class Quiz(BaseModel):
    messages: list[Line]  # Oldest first.
    questions: list[Question]


@dataclass(frozen=True)
class Result:
    question: Question
    reply: str
    failed: bool  # The model gave no answer, and `reply` says why.

    @property
    def right(self) -> bool:
        bare = re.sub(r"\[m\d+(?:, ?m\d+)*\]", "", self.reply).strip(" \n.!*_`\"'")
        return not self.failed and bool(re.fullmatch(self.question.answer, bare, re.IGNORECASE))


def bundled_quiz() -> Quiz:
    return Quiz.model_validate_json(files("adapters.cli.evaluation").joinpath("quiz.json").read_bytes())


async def evaluate(settings: Settings, quiz: Quiz) -> list[Result]:
    """Store the quiz's messages in a temporary folder, and put each question in a thread of its own."""
    results, at = [], quiz.messages[-1].at + ASKED_AFTER
    async with temporary_bot(settings, reply_model=settings.model) as (services, core):
        index_only(services)
        session = Session(core)
        await session.send(Line(**CHANNEL, admin=True, text="/confidant channel listen"))
        for message in quiz.messages:
            await session.send(message.model_copy(update={**CHANNEL, "addressed": False}))
        await core.settle()
        for number, question in enumerate(with_progress(quiz.questions, "Answering")):
            line = Line(
                **CHANNEL, thread=f"question-{number}", at=at, text=f"{question.text} {ANSWER_FORMAT}"
            )
            reply = (await session.send(line)).reply
            # Only a model's words are Markdown.
            results.append(Result(question, reply.text if reply else "", not (reply and reply.markdown)))
    return results


def lines(model: str, results: Sequence[Result]) -> Iterator[str]:
    """Yield the report's lines: the score, then each miss."""
    right, failed = sum(result.right for result in results), sum(result.failed for result in results)
    yield f"Reply model: {model}"
    yield f"Model-written questions: {right} of {len(results)} answered exactly, and {failed} failed."
    for result in results:
        if not result.right:
            verdict = "failed" if result.failed else "wrong"
            yield f"{verdict:8}  {result.question.text} {one_line(result.reply, 200)}"
