"""The one way to write a summary, and the choice of the turns that it covers."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import UTC, datetime

from memory.audience import Audience
from memory.recall.reader import Reader
from memory.records import (
    RECENT_TURNS,
    SITTING_GAP,
    ConversationKey,
    Person,
    Place,
    Summary,
    Turn,
    audience_of,
)
from memory.store import jobs, memories, receipts, turns
from memory.store.database import Database

FEWEST_MESSAGES = 5
MOST_TURNS = 60

# Returns the summary of some turns, or None to leave them for later.
Writer = Callable[[Sequence[Turn]], Awaitable[str | None]]


async def summarise(database: Database, conversation: ConversationKey, write: Writer) -> None:
    """Summarise each finished stretch, and a long running one but for its recent turns."""
    *finished, last = _stretches(await turns.to_summarise(database, conversation))
    running = len(last) > 2 * RECENT_TURNS and abs(datetime.now(UTC) - last[-1].at) < SITTING_GAP
    for stretch in (*finished, last[:-RECENT_TURNS] if running else last):
        speakers = [turn.owner for turn in stretch if turn.owner]
        if len(speakers) >= FEWEST_MESSAGES:
            reader = Reader(database, Audience.where_said(stretch[-1], speakers[0]))
            # Read again, so that what was erased during an earlier call reaches no prompt.
            heard = {memory.id for memory in await reader.by_ids([turn.id for turn in stretch])}
            covered = [turn for turn in stretch if turn.id in heard]
            root = await _root_of(reader, stretch[-1])
            if covered and (text := await write([*root, *covered])) is not None:
                await _add(database, root, covered, text)
        elif stretch in finished:  # The last may yet go on.
            async with database.write() as transaction:
                await memories.mark(transaction, [turn.id for turn in stretch], to_summarise=None)
    if running and len(await turns.to_summarise(database, conversation)) < len(last):
        async with database.write() as transaction:
            await jobs.enqueue(transaction, jobs.SUMMARISE, [conversation], delay=SITTING_GAP.total_seconds())


async def _root_of(reader: Reader, turn: Turn) -> list[Turn]:
    """Return the message that a turn's thread hangs from, if a summary of that turn may cover it."""
    root = await reader.turn(thread) if (thread := Place.of(turn).thread) else None
    if root and root.searchable and root.conversation != turn.conversation:
        return [root] if audience_of(root.origin) == audience_of(turn.origin) else []
    return []


def _stretches(waiting: Sequence[Turn]) -> Iterator[list[Turn]]:
    """Split turns at each silence, and at each change of access, since one summary has one audience."""
    stretch: list[Turn] = []
    for turn in waiting:
        if stretch and (
            len(stretch) == MOST_TURNS
            or abs(turn.at - stretch[-1].at) > SITTING_GAP
            or audience_of(turn.origin) != audience_of(stretch[-1].origin)
        ):
            yield stretch
            stretch = []
        stretch.append(turn)
    yield stretch


async def _add(database: Database, root: Sequence[Turn], stretch: Sequence[Turn], text: str) -> None:
    covered = [*root, *stretch]
    ids = [turn.id for turn in covered]
    async with database.write(concurrent=True) as transaction:  # If undone, they are summarised again.
        if len(await memories.reaches(transaction, ids)) < len(ids):
            await jobs.enqueue(transaction, jobs.SUMMARISE, [covered[-1].conversation])
            return
        await turns.mark_summarised(transaction, ids[len(root) :], has_summary=bool(text))
        if text:
            speakers = (key for turn in covered for key in (turn.owner, turn.answers) if key)
            repeated = (person_id for turn in covered for person_id in (turn.quoted_people or "").split())
            quoted_people = " ".join(sorted({*(Person.from_key(key).id for key in speakers), *repeated}))
            summary = Summary(
                **covered[-1].origin,
                text=text,
                owner=None,
                speaker="",
                quoted_people=quoted_people,
                link=covered[0].link,
            )
            summary = await memories.add(transaction, summary)
            await receipts.add(transaction, summary.id, ids)
