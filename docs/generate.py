"""Rewrites the files and tables that come from declarations. Run `python docs/generate.py`."""

import re
from pathlib import Path

from pydantic.fields import FieldInfo

from adapters.slack.manifest import manifest_json
from bot.core import COMMANDS
from bot.settings import Settings

ROOT = Path(__file__).parent.parent
TABLE = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _default(field: FieldInfo) -> str:
    if field.default is None or isinstance(field.default, Path) or field.default == ():
        return ""
    return str(field.default).lower() if isinstance(field.default, bool) else str(field.default)


def _with_table(page: str, *rows: tuple[str, ...]) -> str:
    lines = [rows[0], ("---",) * len(rows[0]), *rows[1:]]
    table = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)
    return TABLE.sub(lambda _: table, (ROOT / page).read_text(encoding="utf-8"))


def generated() -> dict[str, str]:
    settings = [(str(f.validation_alias), _default(f), f.description) for f in Settings.model_fields.values()]
    example = [f"\n# {description}\n#{name}={default}\n" for name, default, description in settings]
    return {
        ".env.example": "".join(
            ["# Copy this to .env, and remove the # before each setting you need.\n", *example]
        ),
        "docs/slack-manifest.json": manifest_json(),
        "docs/commands.md": _with_table(
            "docs/commands.md",
            ("Command", "What it does"),
            *((f"`{c.usage}`", c.description) for c in COMMANDS),
        ),
        "docs/settings.md": _with_table(
            "docs/settings.md",
            ("Setting", "Default", "Meaning"),
            *((f"`{name}`", default and f"`{default}`", meaning) for name, default, meaning in settings),
        ),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
