"""What to leave out when a provider rejects a prompt, as too long or for something that it holds."""

from dataclasses import dataclass, replace

from bot.conversation.context import Context
from bot.llm.errors import PromptRejectedError, PromptTooLongError
from bot.llm.tokens import estimate_tokens

FEWEST_TOKENS = 500


@dataclass(frozen=True)
class Attempt:
    context: Context
    tokens: int
    suspects: frozenset[int] = frozenset()  # The turns whose absence would explain a success.

    def after(self, error: PromptRejectedError, sent: object) -> "Attempt | None":
        """Return the next attempt, which holds less, or None if nothing is left to leave out."""
        context = self.context
        if isinstance(error, PromptTooLongError):
            tokens = min(self.tokens, estimate_tokens(str(sent))) * 2 // 3
            return replace(self, tokens=tokens) if tokens >= FEWEST_TOKENS else None
        history = [*context.recent, *context.nearby, *filter(None, [context.parent])]
        for group in (history, [*context.recalled, *context.surroundings, *context.notes], context.profile):
            if ids := frozenset(memory.id for memory in group):
                return Attempt(context.without(ids), self.tokens, ids if group is history else frozenset())
        return Attempt(replace(context, quotations=()), self.tokens) if context.quotations else None
