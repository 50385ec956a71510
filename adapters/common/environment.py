"""Reads and changes `.env`, and validates settings one at a time, so that a bad value spoils no other."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream
from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from bot.settings import Settings
from memory.errors import SetupError

# Docker takes all after the = literally, while python-dotenv reads quotes, comments and variables.
_READ_DIFFERENTLY = re.compile(r"""^['"]|(^|\s)#|\$\{""")
_FIELDS = {str(field.validation_alias): field for field in Settings.model_fields.values()}
NAMES = tuple(_FIELDS)
SECRETS = frozenset(name for name, field in _FIELDS.items() if SecretStr in get_args(field.annotation))


def can_hold(value: str) -> bool:
    """Return whether both Confidant and `docker run --env-file` read `value` back unchanged."""
    return value.isprintable() and not _READ_DIFFERENTLY.search(value)


class EnvFile:
    """The text of a `.env`, with its comments and layout."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self._bindings = list(parse_stream(io.StringIO(text)))

    @classmethod
    def read(cls) -> "EnvFile":
        try:
            return cls(Path(".env").read_bytes().decode("utf-8-sig"))
        except FileNotFoundError:
            return cls()
        except UnicodeDecodeError:
            raise SetupError(".env is not UTF-8 text: save it again as UTF-8.") from None
        except OSError as error:
            raise SetupError(f".env cannot be read ({error.strerror}): check its permissions.") from None

    @property
    def values(self) -> dict[str, str]:
        found = dotenv_values(stream=io.StringIO(self.text, newline=None))
        return {name.upper(): value or "" for name, value in found.items()}

    @property
    def unreadable_lines(self) -> list[int]:
        """Return the numbers of the lines that are neither a setting nor a comment."""
        return [
            _line_of(binding)
            for binding in self._bindings
            if binding.error or (binding.key and binding.value is None)
        ]

    @property
    def lines_docker_misreads(self) -> list[int]:
        """Return the numbers of the lines that are not plain NAME=value."""
        return [
            _line_of(binding)
            for binding in self._bindings
            if binding.key and binding.original.string.strip() != f"{binding.key.upper()}={binding.value}"
        ]

    def changed(self, changes: Mapping[str, str]) -> "EnvFile":
        """Return a copy with settings changed in place and new ones at the end. An empty value unsets one."""
        newline = "\r\n" if "\r\n" in self.text else "\n"
        text, new = "", {name: value for name, value in changes.items() if value}
        for binding in self._bindings:
            name = (binding.key or "").upper()
            if name in changes:
                text += _blank_before(binding) + _comment_of(binding, newline)
                text += f"{name}={changes[name]}{newline}"
                new.pop(name, None)
            else:
                text += binding.original.string
        if new and text and not text.endswith("\n"):
            text += newline
        return EnvFile(text + "".join(f"{name}={value}{newline}" for name, value in new.items()))

    def write(self) -> None:
        """Write `.env` atomically, readable by its owner only."""
        target = Path(".env").resolve()
        try:
            with tempfile.TemporaryDirectory(prefix=".env-", dir=target.parent) as folder:
                draft = Path(folder, ".env")
                draft.touch(0o600)
                with draft.open("wb") as file:
                    file.write(self.text.encode())
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
        except OSError as error:
            raise SetupError(
                f".env cannot be written ({error.strerror}): run this in a folder that you can write to."
            ) from None


def _blank_before(binding: Binding) -> str:
    return binding.original.string.removesuffix(binding.original.string.lstrip())


def _line_of(binding: Binding) -> int:
    return binding.original.line + _blank_before(binding).count("\n")


def _comment_of(binding: Binding, newline: str) -> str:
    """Return a trailing comment as its own line, since Docker would read it as part of the value."""
    line = binding.original.string.strip()
    for mark in re.finditer(r"(?<=[\s'\"])#", line):
        if next(parse_stream(io.StringIO(line[: mark.start()])))[:2] == (binding.key, binding.value):
            return line[mark.start() :] + newline
    return ""


class ExplicitSettings(Settings):
    """Settings that ignore the environment and `.env`."""

    model_config = SettingsConfigDict(env_file=None)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: Any,
        **__: Any,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def from_environment() -> dict[str, str]:
    return {name.upper(): value for name, value in os.environ.items() if value}


def in_effect(file: EnvFile) -> dict[str, str]:
    """Return the values that the bot would see, where the environment wins over the file."""
    return file.values | from_environment()


def validate_each(values: Mapping[str, str]) -> tuple[Settings, dict[str, str]]:
    """Return the settings from the valid values, and the problem with each invalid one."""
    good: dict[str, Any] = {}
    problems = {name: "" for name in NAMES if values.get(name)}
    # Twice, because one setting can need another that comes after it.
    for name in [*problems] * 2:
        if name in good:
            continue
        try:
            ExplicitSettings(**good, **{name: values[name]})  # type: ignore[arg-type]
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            problems[name] = f"{name} is not valid ({reason})" if problem["loc"] else reason
        except (OSError, RuntimeError):  # From looking up a time zone or a home folder.
            problems[name] = f"{name} names something that does not exist"
        else:
            good[name] = values[name]
            del problems[name]
    return ExplicitSettings(**good), problems
