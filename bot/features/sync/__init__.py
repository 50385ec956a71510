"""Keeps memory in step with what happens on the platform."""

from bot.feature import Feature
from bot.features.sync import history
from bot.features.sync.parts import Parts
from memory.jobs.worker import Handler
from memory.store import jobs

FEATURE = Feature(
    Parts,
    jobs=lambda parts: {jobs.BACKFILL: Handler(history.HistoryReader(parts).run, lanes=2)},
)
