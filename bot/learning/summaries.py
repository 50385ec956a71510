"""Has the model summarise each finished stretch of a conversation."""

import json
from collections.abc import Sequence

from bot.learning import sensitive
from bot.llm import prompts
from bot.llm.chat import ChatModel
from bot.llm.errors import PromptRejectedError
from bot.llm.tokens import clip
from bot.policy.budget import Budget, Payer
from bot.settings import Settings
from bot.text.redaction import clean
from bot.text.wording import one_line
from memory import summaries
from memory.records import Access, ConversationKey, Place, Turn
from memory.store.database import Database
from memory.words import sentences

PERSON_TOKENS = 200
BOT_TOKENS = 80
SUMMARY_CHARACTERS = 1500


class Summariser:
    def __init__(
        self, database: Database, settings: Settings, model: ChatModel | None, budget: Budget
    ) -> None:
        self._database = database
        self._settings = settings
        self._model = model
        self._budget = budget

    async def run(self, conversations: list[str]) -> None:
        for conversation in conversations if self._model else ():
            await summaries.summarise(self._database, ConversationKey(conversation), self._write)

    async def _write(self, stretch: Sequence[Turn]) -> str | None:
        last = stretch[-1]
        payer = Payer((last.owner or last.answers) if last.access is Access.DIRECT else None, last.space)
        if not self._model or await self._budget.refusal(payer):
            return None  # The conversation's next message asks again.
        text = clean(await self._ask(self._model, stretch, payer))
        allowed = sensitive.allowed(self._settings, Place.of(last).platform)
        kept = (sentence for sentence in sentences(text) if allowed or not sensitive.is_sensitive(sentence))
        return one_line(" ".join(kept), SUMMARY_CHARACTERS)

    async def _ask(self, model: ChatModel, stretch: Sequence[Turn], payer: Payer) -> str:
        """Return the model's summary, halving a refused stretch until only the offending turn is left out."""
        day = f"{stretch[-1].at.astimezone(self._settings.timezone):%A %Y-%m-%d}"
        transcript = "\n".join([day, *map(_line, stretch)])
        messages = [{"role": "system", "content": prompts.SUMMARISE}, {"role": "user", "content": transcript}]
        try:
            return (await self._budget.charge(payer, model.complete(messages))).text
        except PromptRejectedError:
            half = len(stretch) // 2
            return " ".join(
                [await self._ask(model, part, payer) for part in (stretch[:half], stretch[half:]) if half]
            )


def _line(turn: Turn) -> str:
    text = clip(turn.text, PERSON_TOKENS if turn.owner else BOT_TOKENS)
    return f"{one_line(turn.speaker, 40)}: {json.dumps(text, ensure_ascii=False)}"
