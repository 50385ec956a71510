"""Reads standard input without holding up the event loop, and makes text safe to print."""

import asyncio
import os
import re
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import TypeVar

# Control characters but tab and newline, and the overrides that make text read backwards.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")
T = TypeVar("T")

MAX_LINE_BYTES = 1024 * 1024


def without_controls(text: str) -> str:
    """Remove control characters, so that text cannot steer the terminal."""
    return _CONTROLS.sub("", text)


def in_daemon_thread(work: Callable[[], T]) -> Future[T]:
    """Start a blocking call. An executor's thread would keep the process alive until it returned."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def read_in_thread(read: Callable[[], T | None]) -> AsyncIterator[T]:
    """Call a blocking `read` each time that a value is wanted, until it gives None."""
    while (value := await asyncio.wrap_future(in_daemon_thread(read))) is not None:
        yield value


def input_lines() -> AsyncIterator[bytes]:
    """Yield each line, cutting an overlong one just past the limit."""
    if sys.platform != "win32" and stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
        return _piped_lines()
    # Its own reader, because Python cannot shut down while a thread holds the lock of sys.stdin.
    source = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115

    def read() -> bytes | None:
        line = rest = source.readline(MAX_LINE_BYTES + 2)
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(MAX_LINE_BYTES)
        return line or None

    return read_in_thread(read)


async def _piped_lines() -> AsyncIterator[bytes]:
    """Read a pipe on the event loop, which saves two thread switches for each line."""
    loop, source, pending = asyncio.get_running_loop(), sys.stdin.fileno(), b""
    while True:
        readable = asyncio.Event()
        loop.add_reader(source, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(source)
        if not (data := os.read(source, 65536)):
            break
        *whole, pending = (pending + data).split(b"\n")
        pending = pending[: MAX_LINE_BYTES + 2]
        for line in whole:
            yield line
    if pending:
        yield pending


def as_text(line: bytes) -> str:
    """Decode a line. Raise ValueError if it is too long or not UTF-8."""
    if len(line.rstrip(b"\r\n")) > MAX_LINE_BYTES:
        raise ValueError(f"A line can have at most 1 MB ({MAX_LINE_BYTES:,} bytes).")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError("The line is not UTF-8 text: save the input as UTF-8.") from None
