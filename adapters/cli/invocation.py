"""How to type the `confidant` command here, for advice that can be pasted."""

import os
import shlex
import shutil
import sys
from pathlib import Path


def command() -> str:
    """Return `confidant`, or its path if it is not on PATH, as after `make run`."""
    program = Path(sys.argv[0])
    if program.stem != "confidant" or shutil.which("confidant"):
        return "confidant"
    return shlex.quote(str(program) if program.parent.parts else f".{os.sep}{program}")
