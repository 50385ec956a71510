"""Text-free links from a memory that is no longer stored to the replies and summaries that repeat it."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, insert, select

from memory.records import ChannelKey, ConversationKey, Memory, PersonKey, SpaceKey, Turn
from memory.store.database import Sql, Transaction, in_batches
from memory.store.schema import lapsed

_INSERT = insert(lapsed)


class Link(NamedTuple):
    holder_id: int
    owner: PersonKey | None  # A reply counts as its asker's.
    space: SpaceKey
    channel: ChannelKey
    conversation: ConversationKey
    message_id: str | None
    words: str

    @classmethod
    def of(cls, memory: Memory, holder_id: int, shared_words: Iterable[int]) -> Self:
        owner = memory.owner or (memory.answers if isinstance(memory, Turn) else None)
        where = (memory.space, memory.channel, memory.conversation)
        return cls(holder_id, owner, *where, memory.source, as_text(shared_words))


def as_text(hashes: Iterable[int]) -> str:
    return " ".join(map(str, sorted(hashes)))


def as_hashes(words: str) -> frozenset[int]:
    return frozenset(map(int, words.split()))


async def add(transaction: Transaction, links: Iterable[Link]) -> None:
    for batch in in_batches(links):
        await transaction.execute(_INSERT, [link._asdict() for link in batch])


async def find(sql: Sql, *conditions: ColumnElement[bool]) -> list[Link]:
    return [Link(*row) for row in await sql.fetch(select(lapsed).where(*conditions))]
