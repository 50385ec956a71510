"""Validates settings one at a time, so that a bad value leaves the others usable."""

import os
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from adapters.cli.setup.env_file import EnvFile
from bot.settings import Settings

_FIELDS = {str(field.validation_alias): field for field in Settings.model_fields.values()}
NAMES = tuple(_FIELDS)
SECRETS = frozenset(name for name, field in _FIELDS.items() if SecretStr in get_args(field.annotation))


class _ExplicitSettings(Settings):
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
            _ExplicitSettings(**good, **{name: values[name]})  # type: ignore[arg-type]
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            problems[name] = f"{name} is not valid ({reason})" if problem["loc"] else reason
        except (OSError, RuntimeError):  # From looking up a time zone or a home folder.
            problems[name] = f"{name} names something that does not exist"
        else:
            good[name] = values[name]
            del problems[name]
    return _ExplicitSettings(**good), problems
