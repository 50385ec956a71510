import tomllib

from tests.conftest import ROOT


async def test_the_version_is_the_packages(command):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert await command("--version") == f"confidant {version}\n"
