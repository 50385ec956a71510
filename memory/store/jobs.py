"""The queue of background work. A job names rows by key and holds no text."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, func, select, text, update

from memory.store.database import Reader, Transaction, hot
from memory.store.schema import jobs

INDEX = "index"
TRIM = "trim"
TIDY = "tidy"
LEARN = "learn"
SUMMARISE = "summarise"
SCRUB = "scrub"
COMPACT = "compact"

LEASE_SECONDS = 15
MAX_ATTEMPTS = 8
SCRUB_DAILY = 20 * 3600

_ENQUEUE = hot(
    text(
        "INSERT INTO jobs (kind, key, due_at) VALUES (:kind, :key, :due_at)"
        " ON CONFLICT (kind, key) DO UPDATE SET requests = jobs.requests + 1, attempts = 0,"
        " due_at = CASE WHEN jobs.due_at < excluded.due_at THEN jobs.due_at ELSE excluded.due_at END"
    )
)
_GATHER = hot(
    text(
        "INSERT INTO jobs (kind, key, due_at) VALUES (:kind, :key, :due_at)"
        " ON CONFLICT (kind, key) DO UPDATE SET requests = jobs.requests + 1, attempts = 0,"
        " due_at = CASE WHEN (jobs.requests + 1) % :enough = 0 OR jobs.due_at < :now THEN :now ELSE excluded.due_at END"
    )
)
_THIS_JOB = (jobs.c.kind == bindparam("of_kind"), jobs.c.key == bindparam("of_key"))
_FINISH = delete(jobs).where(*_THIS_JOB, jobs.c.requests == bindparam("seen"))
_FAIL = (
    update(jobs)
    .where(*_THIS_JOB)
    .values(attempts=bindparam("tried"), due_at=bindparam("again"), error=bindparam("cause"), leased_until=0)
)


@dataclass(frozen=True)
class Job:
    kind: str
    key: str
    requests: int
    attempts: int


async def enqueue(
    transaction: Transaction, kind: str, keys: Iterable[object] = ("",), *, delay: float = 0
) -> None:
    """Ask for jobs. One that is already waiting runs once, at the earlier of the two times."""
    due_at = time.time() + delay
    rows = [{"kind": kind, "key": str(key), "due_at": due_at} for key in keys]
    if rows:
        await (
            transaction.fetch(_ENQUEUE, rows[0]) if len(rows) == 1 else transaction.execute(_ENQUEUE, rows)
        )
        transaction.queued_jobs |= delay == 0


async def gather(transaction: Transaction, kind: str, key: str, *, quiet: float, enough: int) -> None:
    """Ask for a job that runs once it has been asked for `enough` times, or not for `quiet` seconds."""
    now = time.time()
    await transaction.fetch(
        _GATHER, {"kind": kind, "key": key, "due_at": now + quiet, "now": now, "enough": enough}
    )


async def lease(
    transaction: Transaction, kind: str, limit: int, keys: Collection[str] | None = None
) -> list[Job]:
    """Take jobs that are due or, given `keys`, those jobs whenever they are due."""
    now = time.time()
    wanted = jobs.c.due_at <= now if keys is None else jobs.c.key.in_(keys)
    free = (
        select(jobs.c.key)
        .where(jobs.c.kind == kind, wanted, jobs.c.leased_until < now, jobs.c.attempts < MAX_ATTEMPTS)
        .order_by(jobs.c.due_at)
        .limit(limit)
    )
    taken = (
        update(jobs)
        .where(jobs.c.kind == kind, jobs.c.key.in_(free))
        .values(leased_until=now + LEASE_SECONDS)
        .returning(jobs.c.key, jobs.c.requests, jobs.c.attempts)
    )
    return [Job(kind, *row) for row in await transaction.fetch(taken)]


async def hold(transaction: Transaction, held: Sequence[Job], seconds: float) -> None:
    """Renew a lease, or with 0 seconds give it up."""
    where = (jobs.c.kind == held[0].kind, jobs.c.key.in_([job.key for job in held]))
    await transaction.execute(
        update(jobs).where(*where).values(leased_until=seconds and time.time() + seconds)
    )


async def finish(transaction: Transaction, done: Sequence[Job], again_after: float = 0) -> None:
    """Remove jobs, but for those that were asked for again while they ran."""
    await transaction.execute(
        _FINISH, [{"of_kind": j.kind, "of_key": j.key, "seen": j.requests} for j in done]
    )
    asked_again = (jobs.c.kind == done[0].kind, jobs.c.key.in_([job.key for job in done]))
    due_at = time.time() + again_after
    await transaction.execute(
        update(jobs).where(*asked_again).values(leased_until=0, requests=1, due_at=due_at)
    )


async def fail(transaction: Transaction, failed: Sequence[Job], cause: str) -> None:
    rows = [
        {
            "of_kind": job.kind,
            "of_key": job.key,
            "tried": job.attempts + 1,
            "again": time.time() + 2 * 3**job.attempts,
            "cause": cause,
        }
        for job in failed
    ]
    await transaction.execute(_FAIL, rows)


async def release_all(transaction: Transaction) -> None:
    await transaction.execute(update(jobs).where(jobs.c.leased_until > 0).values(leased_until=0))


async def due_kinds(sql: Reader, kinds: Iterable[str]) -> list[str]:
    now, names = time.time(), list(kinds)
    ready = (jobs.c.due_at <= now, jobs.c.leased_until < now, jobs.c.attempts < MAX_ATTEMPTS)
    (row,) = await sql.fetch(select(*(select(jobs).where(jobs.c.kind == k, *ready).exists() for k in names)))
    return [kind for kind, due in zip(names, row, strict=True) if due]


async def waiting(sql: Reader, kind: str) -> list[Job]:
    rows = await sql.fetch(select(jobs).where(jobs.c.kind == kind).order_by(jobs.c.due_at))
    return [Job(row.kind, row.key, row.requests, row.attempts) for row in rows]


async def count(sql: Reader, kind: str) -> int:
    return int((await sql.fetch(select(func.count()).where(jobs.c.kind == kind)))[0][0])
