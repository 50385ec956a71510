"""What the command says of itself, and how it loads."""

import signal
import subprocess
import sys
import tomllib

import pytest

from memory.errors import SetupError
from tests.conftest import ROOT
from tests.process import confidant, logged


async def test_the_version_is_the_packages(command):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert await command("--version") == f"confidant {version}\n"


@pytest.mark.parametrize("asking", ["--help", "-h", "help"])
async def test_help_begins_with_setup(command, asking):
    shown = await command(asking)
    assert shown.index("setup ") < shown.index("doctor ") < shown.index("worker ") < shown.index("backup ")


async def test_advice_gives_the_commands_path_when_it_is_not_on_path(command, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", [".venv/bin/confidant"])
    with pytest.raises(SetupError, match=r"run `\.venv/bin/confidant setup`"):
        await command("run", PATH=str(tmp_path))


async def test_ctrl_c_while_it_loads_shows_no_traceback(environment):
    async with confidant(environment | {"PYTHONPROFILEIMPORTTIME": "1"}, "chat") as process:
        await logged(process, "typer")
        process.send_signal(signal.SIGINT)
        _, errors = await process.communicate()
    assert process.returncode == 130
    assert b"Traceback" not in errors


@pytest.mark.skipif(sys.platform != "linux", reason="Threads are counted in /proc.")
def test_loading_starts_no_threads_that_would_spin_beside_replies(environment):
    script = (
        "import atexit, os, runpy;"
        "atexit.register(lambda: print(len(os.listdir('/proc/self/task')), 'thread'));"
        "runpy.run_module('adapters.cli', run_name='__main__')"
    )
    environment.pop("OPENBLAS_NUM_THREADS", None)
    printed = subprocess.check_output([sys.executable, "-c", script, "--version"], env=environment, text=True)
    assert printed.splitlines()[-1] == "1 thread"
