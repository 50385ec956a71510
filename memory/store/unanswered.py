"""The messages that the bot is answering, by their ids alone, so that a crash leaves nobody waiting."""

import time
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, text, tuple_, update

from memory.records import ChannelKey, Person, Place
from memory.store.database import Database, Sql, Transaction, hot
from memory.store.schema import unanswered

RECENT_SECONDS = 3600  # After that, nobody is still waiting.
LEASE_SECONDS = 30

Key = tuple[ChannelKey, str]

_columns = unanswered.c
_ADD = hot(
    text(
        "INSERT INTO unanswered (channel, message_id, person, space, conversation, at, leased_until)"
        " VALUES (:channel, :message_id, :person, :space, :conversation, :at, :leased_until) ON CONFLICT DO NOTHING"
    )
)
_REMOVE = hot(
    delete(unanswered)
    .where(_columns.channel == bindparam("in_channel"), _columns.message_id == bindparam("message"))
    .returning(_columns.message_id)
)
_ABANDONED = hot(
    select(unanswered)
    .where(_columns.leased_until < bindparam("now"), _columns.at > bindparam("since"))
    .order_by(_columns.at)
)


class Unanswered(NamedTuple):
    person: Person
    place: Place
    message_id: str

    @property
    def key(self) -> Key:
        return self.place.channel_key, self.message_id


async def add(database: Database, message: Unanswered) -> None:
    now, place = time.time(), message.place
    where = {"channel": place.channel_key, "space": place.space_key, "conversation": place.conversation_key}
    values = {"message_id": message.message_id, "person": message.person.key, "at": now}
    async with database.write(concurrent=True) as transaction:
        await transaction.fetch(_ADD, {**where, **values, "leased_until": now + LEASE_SECONDS})


async def remove(database: Database, key: Key) -> bool:
    """Remove a message, and return whether it was still there."""
    async with database.write(concurrent=True) as transaction:
        return bool(await transaction.fetch(_REMOVE, {"in_channel": key[0], "message": key[1]}))


async def renew(database: Database, keys: Collection[Key]) -> None:
    leased = tuple_(_columns.channel, _columns.message_id).in_(keys)
    async with database.write() as transaction:
        await transaction.execute(
            update(unanswered).where(leased).values(leased_until=time.time() + LEASE_SECONDS)
        )


async def release_all(transaction: Transaction) -> None:
    await transaction.execute(update(unanswered).values(leased_until=0))


async def abandoned(sql: Sql) -> list[Unanswered]:
    """Return the recent messages that no process is answering any more, oldest first."""
    now = time.time()
    return [
        Unanswered(Person.from_key(row.person), Place.of_conversation(row.conversation), row.message_id)
        for row in await sql.fetch(_ABANDONED, {"now": now, "since": now - RECENT_SECONDS})
    ]
