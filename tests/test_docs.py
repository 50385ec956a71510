import re
import subprocess
import sys

import pytest

from docs.generate import ROOT, generated

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(("name", "text"), generated().items(), ids=generated())
def test_what_comes_from_declarations_is_current(name, text):
    assert (ROOT / name).read_text(encoding="utf-8") == text, "Run python docs/generate.py"


def test_the_readmes_exchange_is_what_the_bot_says(environment):
    shown = re.search(r"```console\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)[
        1
    ].splitlines()
    said = subprocess.run(
        [sys.executable, "-m", "adapters.cli", "chat"],
        input="\n".join(line[2:] for line in shown if line.startswith("> ")),
        env={**environment, "CONFIDANT_MODEL": ""},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout
    assert " ".join(line for line in shown if not line.startswith("> ")).split() == said.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
