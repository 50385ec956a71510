"""Which events were already acted on. A claim holds no text, and outlives its message as a tombstone."""

import time
from collections.abc import Iterable

from sqlalchemy import delete, select, text

from memory.store.database import Reader, Transaction, hot
from memory.store.schema import claims

COMMAND_CLAIM_SECONDS = 30 * 86400

_CLAIM = hot(
    text(
        "INSERT INTO claims (channel, message_id, memory_id, expires_at)"
        " VALUES (:channel, :message_id, :memory_id, :expires_at) ON CONFLICT DO NOTHING RETURNING channel"
    ).columns(claims.c.channel)
)


async def claim(
    transaction: Transaction,
    channel: str,
    message_id: str,
    memory_id: int | None = None,
    *,
    briefly: bool = False,
) -> bool:
    """Whether this is the first claim of that id."""
    expires_at = time.time() + COMMAND_CLAIM_SECONDS if briefly else None
    values = {"channel": channel, "message_id": message_id, "memory_id": memory_id, "expires_at": expires_at}
    return bool(await transaction.fetch(_CLAIM, values))


async def exists(sql: Reader, channel: str, message_id: str) -> bool:
    where = (claims.c.channel == channel, claims.c.message_id == message_id)
    return bool(await sql.fetch(select(claims.c.channel).where(*where)))


async def release(transaction: Transaction, memory_ids: Iterable[int]) -> None:
    await transaction.execute(delete(claims).where(claims.c.memory_id.in_(memory_ids)))


async def expire(transaction: Transaction) -> None:
    await transaction.execute(delete(claims).where(claims.c.expires_at < time.time()))
