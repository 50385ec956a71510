"""Runs the bot for an evaluation, with the admin's models and none of their data."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

from adapters.cli.wiring import open_services, run_core
from adapters.common.environment import ExplicitSettings
from bot.core import Core
from bot.services import Services
from bot.settings import Settings
from memory.store import jobs

T = TypeVar("T")

# All else takes its default, so that no setting can lead to the admin's data or index.
BORROWED = {
    "openai_api_key",
    "openai_base_url",
    "model_timeout",
    "first_token_timeout",
    "stall_timeout",
    "max_output_tokens",
    "reasoning_effort",
    "cache_dir",
    "embedding_model",
    "embedding_url",
    "embedding_key",
}


@asynccontextmanager
async def temporary_bot(
    settings: Settings, *, reply_model: str | None
) -> AsyncIterator[tuple[Services, Core]]:
    """Yield a running bot whose data is in a temporary folder."""
    with TemporaryDirectory(prefix="confidant-eval-") as folder:
        isolated = _isolated(settings, Path(folder)).model_copy(update={"model": reply_model})
        async with open_services(isolated) as services, run_core(services) as core:
            yield services, core


def index_only(services: Services) -> None:
    """Stop learning and summarising, so that only the reply model is measured and paid for."""
    for kind in services.worker.handlers.keys() - {jobs.INDEX}:
        del services.worker.handlers[kind]


def with_progress(items: Sequence[T], label: str) -> Iterable[T]:
    """Yield the items, with a progress bar if stderr is a terminal."""
    console = Console(stderr=True)
    return track(items, label, console=console, transient=True, disable=not console.is_terminal)


def _isolated(settings: Settings, folder: Path) -> Settings:
    values: dict[str, Any] = {
        str(Settings.model_fields[name].validation_alias): getattr(settings, name) for name in BORROWED
    }
    values.update(
        CONFIDANT_DATA_DIR=folder,
        CONFIDANT_RATE_LIMIT="off",
        CONFIDANT_LEARNING_MODEL=settings.background_model,
    )
    return ExplicitSettings(**values)
