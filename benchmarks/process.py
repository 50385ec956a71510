"""A real `confidant chat --json`, driven through its pipes."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.population import settings_for, variables_for
from bot.settings import Settings

ROOT = Path(__file__).parent.parent


class Process:
    def __init__(self, child: subprocess.Popen[str]) -> None:
        self._child = child

    def send(self, **line: object) -> dict[str, Any]:
        print(json.dumps(line), file=self._child.stdin, flush=True)
        answer: dict[str, Any] = json.loads(self._child.stdout.readline() or '{"error": "it exited"}')
        if "error" in answer:
            raise RuntimeError(f"Confidant did not answer: {answer['error']}")
        return answer

    def peak_megabytes(self) -> float:
        """Return the peak memory, or NaN off Linux. `getrusage` would count the parent's at the fork."""
        status = Path(f"/proc/{self._child.pid}/status")
        peak = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
        return int(peak[1]) * 1024 / 1e6 if peak else float("nan")


@contextmanager
def running(folder: Path) -> Iterator[Process]:
    """Start Confidant with default settings, whatever the shell and the checkout's .env hold."""
    own = {field.validation_alias for field in Settings.model_fields.values()}
    environment = {name: value for name, value in os.environ.items() if name.upper() not in own}
    environment |= variables_for(folder)
    environment |= {
        "CONFIDANT_CACHE_DIR": str(settings_for(folder).cache_dir.resolve()),
        "PYTHONPATH": str(ROOT),
    }
    command = [sys.executable, "-m", "adapters.cli", "chat", "--json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, env=environment, encoding="utf-8"
    ) as child:
        yield Process(child)
