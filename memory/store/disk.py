"""What the data's files need of their disk: room, the right permissions, and names that last."""

import errno
import logging
import mmap
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from memory.errors import SetupError

log = logging.getLogger(__name__)

OTHERS = 0o077  # The permission bits of all but a file's owner.
MEGABYTE = 1024 * 1024
RESERVE = 8 * MEGABYTE  # Kept free, so that the database can still record an erasure.


class DiskFullError(OSError):
    """Too little room is left. The message says where, and how much to free."""

    def __str__(self) -> str:
        return str(self.strerror)


def require_room(folder: Path, needed: int = 0, *, reserve: int = RESERVE) -> None:
    """Raise DiskFullError unless `needed` bytes can be written with the reserve left over."""
    if (free := shutil.disk_usage(folder).free) < needed + reserve:
        raise DiskFullError(
            errno.ENOSPC,
            f"The disk of {folder} is nearly full, with {free / MEGABYTE:.1f} MB left: "
            f"free at least {(needed + reserve - free) // MEGABYTE + 1} MB.",
        )


def room_to_map(folder: Path, files: Iterable[Path]) -> int:
    """Return the room that reading these sparse files through memory takes: none, except on a tmpfs."""
    if sys.platform != "linux":
        return 0
    with tempfile.TemporaryFile(dir=folder) as probe:
        probe.truncate(MEGABYTE)
        before = os.fstat(probe.fileno()).st_blocks
        with mmap.mmap(probe.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            mapped.read(1)
        if os.fstat(probe.fileno()).st_blocks == before:
            return 0
    return sum(max(0, status.st_size - status.st_blocks * 512) for status in map(Path.stat, files))


def read_ahead(files: Iterable[Path]) -> None:
    """Bring files into the system's cache."""
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.read(MEGABYTE):
                pass


def require_writable(paths: Iterable[Path]) -> None:
    """Raise SetupError for the first path that exists and cannot be read and written."""
    for path in paths:
        if os.path.lexists(path) and not os.access(path, os.R_OK | os.W_OK):
            raise SetupError(
                f"{path} is not writable: give it to the user that runs the bot, "
                "with permission to read and write, on a disk that is not read-only."
            )


def sync_folder(folder: Path) -> None:
    """Make a file's new name in this folder outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def keep_private(paths: Iterable[Path]) -> None:
    """Take away everyone's access but the owner's, from each of these that exists."""
    for path in paths:
        try:
            if os.name == "posix" and (mode := stat.S_IMODE(path.stat().st_mode)) & OTHERS:
                path.chmod(mode & ~OTHERS)
        except FileNotFoundError:
            continue
        except OSError as error:
            log.warning("Others on this machine can read %s (%s): run chmod go= on it.", path, error.strerror)
