"""Runs the jobs in the queue: leased, retried with back-off, and safe to run twice."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from memory.errors import describe
from memory.store import jobs
from memory.store.database import Database, in_batches

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
GATHER_SECONDS = 0.05  # Lets a burst of messages become one batch.


@dataclass(frozen=True)
class Handler:
    run: Callable[[list[str]], Awaitable[None]]  # Takes the keys of a batch of jobs.
    batch: int = 1
    every: float | None = None  # Seconds after which a standing job comes round again.
    again_after: float = 0  # The wait for a job that was asked for again while it ran.


class Worker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.handlers: dict[str, Handler] = {}  # In the order in which they are settled.
        self._wake = asyncio.Event()
        # One lane for each kind, so that a slow kind holds up no other.
        self._lanes: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        database.on_jobs_queued = self._wake.set

    async def run(self) -> None:
        """Work until cancelled."""
        draining: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._wake.clear()
                idle = [kind for kind in self.handlers if kind not in draining or draining[kind].done()]
                try:
                    for kind in await jobs.due_kinds(self._database, idle) if idle else []:
                        draining[kind] = tasks.create_task(self._drain(kind))
                except Exception as error:
                    log.error("The job queue cannot be read: %s", describe(error))
                with suppress(TimeoutError):
                    # Not wait_for: on Python 3.11 it swallows a cancellation that comes with a wake-up.
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._wake.wait()
                await asyncio.sleep(GATHER_SECONDS)

    async def schedule_standing_jobs(self) -> None:
        async with self._database.write() as transaction:
            for kind, handler in self.handlers.items():
                if handler.every:
                    await jobs.enqueue(transaction, kind)

    async def run_now(self, kind: str, keys: Sequence[object]) -> None:
        """Run these jobs ahead of any backlog. If they fail they stay queued."""
        if keys:
            await self._run_batch(kind, [str(key) for key in keys])

    async def settle(
        self,
        only: str | None = None,
        advance: Callable[[int], None] = lambda _: None,
        *,
        until_failure: bool = False,
    ) -> None:
        """Try every job once now, whatever its delay, and then the jobs that follow from those."""
        spent: set[tuple[str, str]] = set()
        busy = True
        while busy:
            busy = False
            for kind in [only] if only else self.handlers:
                handler = self.handlers[kind]
                async with self._lanes[kind]:
                    keys = [
                        j.key for j in await jobs.waiting(self._database, kind) if (kind, j.key) not in spent
                    ]
                    for batch in in_batches(keys, handler.batch):
                        busy = True
                        succeeded = await self._run_batch(kind, batch)
                        if until_failure and not succeeded:
                            return
                        if not succeeded or handler.every:
                            spent.update((kind, key) for key in batch)
                        advance(len(batch))

    async def _drain(self, kind: str) -> None:
        try:
            while True:
                async with self._lanes[kind]:
                    if not await self._run_batch(kind):
                        return
        except Exception as error:
            log.error("The job queue cannot be written: %s", describe(error))

    async def _run_batch(self, kind: str, keys: list[str] | None = None) -> bool:
        """Whether there were jobs, and they succeeded."""
        handler = self.handlers[kind]
        async with self._database.write() as transaction:
            held = await jobs.lease(transaction, kind, len(keys) if keys else handler.batch, keys)
        if not held:
            return False
        try:
            await self._renewing(held, handler.run([job.key for job in held]))
        except Exception as error:
            log.warning("%d %s job(s) failed: %s", len(held), kind, describe(error))
            async with self._database.write() as transaction:
                await jobs.fail(transaction, held, type(error).__name__)
            return False
        async with self._database.write() as transaction:
            await jobs.finish(transaction, held, handler.again_after)
            if handler.every:
                await jobs.enqueue(transaction, kind, delay=handler.every)
        return True

    async def _renewing(self, held: list[jobs.Job], work: Awaitable[None]) -> None:
        """Leases are short, so that a dead worker's jobs are soon taken over. A live one renews its own."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=jobs.LEASE_SECONDS / 3))[0]:
                async with self._database.write() as transaction:
                    await jobs.hold(transaction, held, jobs.LEASE_SECONDS)
            task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
