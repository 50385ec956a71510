"""Runs the jobs in the queue: leased, retried with back-off, and safe to run twice."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from enum import IntEnum

from memory.errors import OutageError, describe
from memory.store import clock, jobs
from memory.store.database import Database, in_batches
from memory.store.faults import storage_fault

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
GATHER_SECONDS = 0.25  # Lets a burst of messages become one batch.
RUN_NOW_SECONDS = 3  # How long a request waits for its own jobs.
CLOCK_STEP_SECONDS = 2  # A smaller step back is not worth a write.


class Outcome(IntEnum):
    """How a batch went. A mixed batch counts as its highest."""

    DONE = 1
    FAILED = 2
    OUTAGE = 3


@dataclass(frozen=True)
class Handler:
    run: Callable[[list[str]], Awaitable[None]]  # Takes the keys of a batch of jobs.
    batch: int = 1
    lanes: int = 1  # How many batches may run at once. A slow kind holds up no other.
    every: float | None = None  # Seconds after which a recurring job runs again.
    again_after: float = 0  # The wait for a job that was asked for again while it ran.


class Worker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.handlers: dict[str, Handler] = {}  # In the order in which they are settled.
        self._wake = asyncio.Event()
        self._lanes: defaultdict[tuple[str, int], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._running_now: set[asyncio.Task[None]] = set()
        self._clock_offset = time.time() - time.monotonic()
        database.on_jobs_queued = self._wake.set

    async def run(self) -> None:
        """Run jobs as they fall due, until cancelled."""
        try:
            await self._poll()
        finally:
            if unfinished := [task for task in self._running_now if task.cancel()]:
                await asyncio.wait(unfinished)

    async def _poll(self) -> None:
        draining: dict[tuple[str, int], asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._wake.clear()
                for kind in await self._due_kinds():
                    for lane in ((kind, number) for number in range(self.handlers[kind].lanes)):
                        if lane not in draining or draining[lane].done():
                            draining[lane] = tasks.create_task(self._drain(lane))
                            break
                with suppress(TimeoutError):
                    # Not wait_for: on Python 3.11 it swallows a cancellation that comes with a wake-up.
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._wake.wait()
                await asyncio.sleep(GATHER_SECONDS)

    async def schedule_standing_jobs(self) -> None:
        for kind, handler in self.handlers.items():
            # A wait that is longer than the job's interval shows that the clock went back since the last run.
            if handler.every:
                wait = await jobs.seconds_until(self._database, kind)
                if wait > handler.every + CLOCK_STEP_SECONDS:
                    await clock.move_deadlines_back(self._database, wait)
        async with self._database.write() as transaction:
            for kind, handler in self.handlers.items():
                if handler.every:
                    await jobs.enqueue(transaction, kind)

    async def run_now(self, kind: str, keys: Sequence[object]) -> None:
        """Run these jobs ahead of any backlog. Slow ones go on in the background, and failed ones stay queued."""

        async def run() -> None:
            try:
                await self._run_batch(kind, [str(key) for key in keys])
            except Exception as error:
                log.error("The job queue cannot be written: %s", storage_fault(error) or describe(error))

        if keys:
            task = asyncio.create_task(run())
            self._running_now.add(task)
            task.add_done_callback(self._running_now.discard)
            await asyncio.wait([task], timeout=RUN_NOW_SECONDS)

    async def work_off(self, kind: str, advance: Callable[[int], None] = lambda _: None) -> bool:
        """Run all jobs of a kind that no other worker holds. Return False if an outage stopped that."""
        for batch in in_batches(await jobs.keys_of(self._database, kind), self.handlers[kind].batch):
            if await self._run_batch(kind, batch) is Outcome.OUTAGE:
                return False
            advance(len(batch))
        return True

    async def settle(self) -> None:
        """Try every job once now, whatever its delay, and then the jobs that follow from those."""
        if self._running_now:
            await asyncio.wait(self._running_now)
        tried: set[tuple[str, str]] = set()
        busy = True
        while busy:
            busy = False
            for kind, handler in self.handlers.items():
                async with AsyncExitStack() as lanes:
                    for number in range(handler.lanes):
                        await lanes.enter_async_context(self._lanes[kind, number])
                    queued = await jobs.keys_of(self._database, kind)
                    keys = [key for key in queued if (kind, key) not in tried]
                    for batch in in_batches(keys, handler.batch):
                        busy = True
                        if await self._run_batch(kind, batch) is not Outcome.DONE or handler.every:
                            tried.update((kind, key) for key in batch)

    async def follow_clock(self) -> None:
        """Move the stored deadlines back if the clock has gone back since the last call."""
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if (step := before - self._clock_offset) > CLOCK_STEP_SECONDS:
            log.warning("The clock went back by %d seconds, so deadlines move with it.", step)
            await clock.move_deadlines_back(self._database, step)

    async def _due_kinds(self) -> list[str]:
        try:
            await self.follow_clock()
            return await jobs.due_kinds(self._database, tuple(self.handlers))
        except Exception as error:
            log.error("The job queue cannot be read: %s", storage_fault(error) or describe(error))
            return []

    async def _drain(self, lane: tuple[str, int]) -> None:
        try:
            while await jobs.due_kinds(self._database, (lane[0],)):  # A read spares an empty write.
                async with self._lanes[lane]:
                    if await self._run_batch(lane[0]) is not Outcome.DONE:
                        return
        except Exception as error:
            log.error("The job queue cannot be written: %s", storage_fault(error) or describe(error))

    async def _run_batch(self, kind: str, keys: list[str] | None = None) -> Outcome | None:
        """Lease and run one batch. Return how it went, or None if there were no jobs."""
        limit = len(keys) if keys else self.handlers[kind].batch
        async with self._database.write(concurrent=True) as transaction:
            leased = await jobs.lease(transaction, kind, limit, keys)
        return await self._with_lease_renewal(leased, self._attempt(leased)) if leased else None

    async def _attempt(self, leased: list[jobs.Job]) -> Outcome:
        kind, handler = leased[0].kind, self.handlers[leased[0].kind]
        try:
            await handler.run([job.key for job in leased])
        except Exception as error:
            outage = isinstance(error, OutageError) or bool(storage_fault(error))
            if len(leased) > 1 and not outage:  # One bad job must not take its batch down with it.
                return max([await self._attempt([job]) for job in leased])
            log.warning("%d %s job(s) failed: %s", len(leased), kind, describe(error))
            async with self._database.write(concurrent=True) as transaction:
                await jobs.fail(transaction, leased, type(error).__name__, outage=outage)
            return Outcome.OUTAGE if outage else Outcome.FAILED
        async with self._database.write(concurrent=True) as transaction:
            await jobs.finish(transaction, leased, handler.again_after)
            if handler.every:
                await jobs.enqueue(transaction, kind, delay=handler.every)
        return Outcome.DONE

    async def _with_lease_renewal(self, leased: list[jobs.Job], work: Awaitable[Outcome]) -> Outcome:
        """Await `work` while renewing its leases, which are short so that a dead worker's soon lapse."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=jobs.LEASE_SECONDS / 3))[0]:
                async with self._database.write() as transaction:
                    await jobs.renew(transaction, leased)
            return task.result()
        finally:
            if task.cancel():
                await asyncio.wait([task])
