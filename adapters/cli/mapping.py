"""Reads the file that tells `confidant import` which account each mem0 user id belongs to."""

import csv
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from adapters.platforms import PLATFORMS
from memory.errors import SetupError
from memory.records import Person

HELP = "write a mem0 user id, a comma, and " + " or ".join(platform.account_usage for platform in PLATFORMS)

_IDS = {platform.name: platform.account_pattern for platform in PLATFORMS} | {"console": "(?P<id>.+)"}
_ACCOUNT = re.compile(rf"({'|'.join(_IDS)}) *: *([^\s,;|][^,;|\t]*)", re.IGNORECASE)
_PAIR = re.compile(
    rf"(?:- )?(.+?)(?: *(?:[-=]>|[=→:]) *| +)[\"']?({_ACCOUNT.pattern}?)[\"']?,?", re.IGNORECASE
)


def read(path: Path, user_ids: Collection[str]) -> dict[str, Person]:
    """Return the account of each user id. `user_ids` are the export's, which tell its column from the others."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text: save it as CSV UTF-8.") from None
    accounts: dict[str, Person] = {}
    for number, cells in enumerate(_rows(text, path), 1):
        named = [cell for cell in cells if _ACCOUNT.fullmatch(cell)]
        if not named:
            if _lacks_account(cells, user_ids, is_first=not accounts):
                raise SetupError(f"Line {number} of {path} names no account: {HELP}.")
            continue
        cells.remove(named[-1])
        if not (cells and (person := _person(named[-1]))):
            raise SetupError(
                f"Line {number} of {path} cannot be read ({named[-1]}): {HELP}. "
                "Use ids, not names, as in discord:80351110224678912 or slack:T01ABC:U01DEF."
            )
        user_id = next((cell for cell in cells if cell in user_ids), cells[0])
        if accounts.setdefault(user_id, person) != person:
            raise SetupError(f"Line {number} of {path} gives {user_id} a second account: keep one.")
    if not accounts:
        raise SetupError(f"{path} names no account: on each line, {HELP}.")
    return accounts


def _rows(text: str, path: Path) -> list[list[str]]:
    if not text.lstrip().startswith("{"):
        return [_cells(re.sub(r"^#.*|\s# .*", "", line).strip()) for line in text.splitlines()]
    try:
        return list(map(list, TypeAdapter(dict[str, str]).validate_json(text).items()))
    except ValidationError:
        raise SetupError(f'{path} cannot be read: write JSON such as {{"ana": "discord:42"}}.') from None


def _cells(line: str) -> list[str]:
    """Return a line's filled cells, whether a spreadsheet saved it or someone typed "ana = discord:1"."""
    splits = [
        [
            cell.strip()
            for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if cell.strip()
        ]
        for delimiter in ",;\t|"
    ]
    for cells in splits:
        if len(cells) > 1 and any(map(_ACCOUNT.fullmatch, cells)):
            return cells
    if pair := _PAIR.fullmatch(line):
        return [pair[1].strip("\"' "), pair[2]]
    return next((cells for cells in splits if cells != [line]), [line])


def _lacks_account(cells: list[str], user_ids: Collection[str], *, is_first: bool) -> bool:
    """Return whether a line was meant as a row. A title, a header or an id with a blank account is not."""
    if is_first:
        return len(cells) > 1 and cells[0] in user_ids
    return len(cells) > 1 or any(re.search(r"\w:\w", cell) for cell in cells)


def _person(account: str) -> Person | None:
    platform, _, rest = account.partition(":")
    platform = platform.strip().lower()
    ids = re.fullmatch(_IDS[platform], rest.strip())
    return ids and Person(platform, ids["id"], home=ids.groupdict().get("home", ""))
