"""`confidant eval`: whether the admin's reply model calls the right tool, on model-written requests and near misses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from adapters.cli.evaluation.sandbox import index_only, temporary_bot, with_progress
from adapters.console.events import Session
from adapters.console.line import Line
from bot.conversation.tools import arguments_of
from bot.llm.chat import ChatModel
from bot.llm.completion import Completion, ToolCall
from bot.settings import Settings
from bot.text.wording import one_line

SAID_AT = datetime(2026, 3, 4, 14, tzinfo=UTC)
HARMLESS = "search_memory"  # It changes nothing, so it is never a wrong choice.


class Case(BaseModel):
    text: str
    in_channel: bool = False
    tool: str | None = None  # None for a near miss, which asks for none.
    arguments: dict[str, str] = {}  # A pattern for the whole of each.


class Cases(BaseModel):
    requests: list[Case]


@dataclass(frozen=True)
class Result:
    case: Case
    calls: Sequence[ToolCall]
    failed: bool  # The model gave no answer at all.

    @property
    def right(self) -> bool:
        """Return whether the model called only the tool that was asked for, and in the end as it was asked for."""
        if self.failed or {call.name for call in self.calls} != {self.case.tool} - {None}:
            return False
        given = arguments_of(self.calls[-1]) if self.calls else {}
        return all(
            re.fullmatch(pattern, str(given.get(name) or ""), re.IGNORECASE | re.DOTALL)
            for name, pattern in self.case.arguments.items()
        )


def bundled_cases() -> list[Case]:
    data = files("adapters.cli.evaluation").joinpath("requests.json").read_bytes()
    return Cases.model_validate_json(data).requests


async def evaluate(settings: Settings, cases: Sequence[Case]) -> list[Result]:
    """Put each request to the bot as a new person, with the prompt and the tools of any message."""
    results = []
    async with temporary_bot(settings, reply_model=settings.model) as (services, core):
        index_only(services)
        session, completions = Session(core), _watched(services.conversation.model)
        for number, case in enumerate(with_progress(cases, "Choosing tools")):
            completions.clear()
            line = Line(user=f"case-{number}", name="User", text=case.text, at=SAID_AT)
            if case.in_channel:
                line = line.model_copy(update={"channel": f"channel-{number}"})
            await session.send(line)
            calls = [call for completion in completions for call in completion.calls if call.name != HARMLESS]
            results.append(Result(case, calls, failed=not completions))
    return results


def _watched(model: ChatModel | None) -> list[Completion]:
    """Return a list to which each of the model's answers is added."""
    completions: list[Completion] = []
    if model:
        answer = model.answer

        async def watched(*arguments: Any) -> Completion:
            completions.append(await answer(*arguments))
            return completions[-1]

        model.answer = watched  # type: ignore[method-assign, assignment]
    return completions


def lines(results: Sequence[Result]) -> Iterator[str]:
    """Yield the report's lines: the scores, then each miss."""
    requests = [result.right for result in results if result.case.tool]
    near_misses = [result.right for result in results if not result.case.tool]
    yield f"Model-written requests: {sum(requests)} of {len(requests)} got the right tool and arguments."
    yield f"Near misses: {sum(near_misses)} of {len(near_misses)} rightly got none."
    if not any(result.calls for result in results):
        yield "The model called no tool, so people will need the commands. Check that it and its server support tools."
        return
    for result in results:
        if not result.right:
            called = "; ".join(f"{call.name} {call.arguments}" for call in result.calls) or "no call"
            yield f"{'failed' if result.failed else 'wrong':8}  {result.case.text} → {one_line(called, 200)}"
