"""Summarises each finished stretch of a conversation, and a long one as it leaves the recent window."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from bot.conversation.context import RECENT_TURNS
from bot.learning import sensitive
from bot.llm import prompts
from bot.llm.chat import ChatModel
from bot.llm.tokens import clip
from bot.policy import budget
from bot.policy.budget import Payer
from bot.services import Services
from bot.text.wording import one_line
from memory.records import Access, Place, Summary, Turn
from memory.store import jobs, memories, receipts, turns
from memory.words import sentences

FEWEST_MESSAGES = 5
MOST_TURNS = 60
PERSON_TOKENS = 200
BOT_TOKENS = 80
SUMMARY_CHARACTERS = 1500


async def summarise(services: Services, conversations: list[str]) -> None:
    if not services.learning_model:
        return
    for conversation in conversations:
        *finished, last = _stretches(await turns.to_summarise(services.database, conversation))
        running = len(last) > 2 * RECENT_TURNS and datetime.now(UTC) - last[-1].at < turns.SITTING_GAP
        for stretch in (*finished, last[:-RECENT_TURNS] if running else last):
            if sum(turn.owner is not None for turn in stretch) >= FEWEST_MESSAGES:
                await _summarise(services, services.learning_model, stretch)
            elif stretch in finished:  # The last may yet go on.
                async with services.database.write() as transaction:
                    await memories.mark(transaction, [turn.id for turn in stretch], to_summarise=None)
        if running and len(await turns.to_summarise(services.database, conversation)) < len(last):
            async with services.database.write() as transaction:
                await jobs.enqueue(
                    transaction, jobs.SUMMARISE, [conversation], delay=turns.SITTING_GAP.total_seconds()
                )


def _stretches(waiting: Sequence[Turn]) -> Iterator[list[Turn]]:
    """One summary has one audience, so a change of access ends a stretch just as silence does."""
    stretch: list[Turn] = []
    for turn in waiting:
        if stretch and (
            len(stretch) == MOST_TURNS
            or abs(turn.at - stretch[-1].at) > turns.SITTING_GAP
            or (turn.era, turn.access) != (stretch[-1].era, stretch[-1].access)
        ):
            yield stretch
            stretch = []
        stretch.append(turn)
    yield stretch


async def _summarise(services: Services, model: ChatModel, stretch: Sequence[Turn]) -> None:
    # Read again, so that what was erased during an earlier call reaches no prompt.
    still_there = {m.id for m in await memories.by_ids(services.database, [turn.id for turn in stretch])}
    if not (stretch := [turn for turn in stretch if turn.id in still_there]):
        return
    last, settings = stretch[-1], services.settings
    payer = Payer((last.owner or last.answers) if last.access is Access.DIRECT else None, last.space)
    if await budget.refusal(services, payer):
        return  # The conversation's next message asks again.
    lines = [
        (
            f"{one_line(t.speaker, 40)}: "
            f"{json.dumps(clip(t.text, PERSON_TOKENS if t.owner else BOT_TOKENS), ensure_ascii=False)}"
        )
        for t in stretch
    ]
    transcript = "\n".join([f"{last.at.astimezone(settings.timezone):%A %Y-%m-%d}", *lines])
    answer = await model.complete(
        [{"role": "system", "content": prompts.SUMMARISE}, {"role": "user", "content": transcript}]
    )
    await budget.spend(services, payer, answer.tokens)
    allowed = sensitive.allowed(settings, Place.of(last).platform)
    text = " ".join(s for s in sentences(answer.text) if allowed or not sensitive.is_sensitive(s))
    async with services.database.write() as transaction:
        if len(await memories.by_ids(transaction, still_there)) < len(still_there):
            await jobs.enqueue(transaction, jobs.SUMMARISE, [last.conversation])
            return
        await memories.mark(transaction, still_there, to_summarise=None, summarised=bool(text))
        if text:
            origin = {
                name: getattr(last, name)
                for name in ("at", "space", "channel", "conversation", "access", "era")
            }
            summary = Summary(
                **origin,
                text=one_line(text, SUMMARY_CHARACTERS),
                owner=None,
                speaker="",
                link=stretch[0].link,
            )
            summary_id = await memories.add(transaction, summary)
            await receipts.add(transaction, summary_id, still_there)
            await jobs.enqueue(transaction, jobs.INDEX, [summary_id])
