"""Finds the host's key, and keeps the next one safe until a rotation is over."""

from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from adapters.cli import drafts
from bot.settings import Settings
from memory.encryption import Key, TamperedError, WrongKeyError, key_for
from memory.errors import SetupError

NEXT_KEY_FILE = "next-key"  # Encrypted with the key that it replaces.


def configured(settings: Settings) -> Key | None:
    if settings.key_file:
        return in_file(settings.key_file, "CONFIDANT_KEY_FILE")
    return Key.parse(settings.key.get_secret_value()) if settings.key else None


def in_use(settings: Settings, key: Key | None) -> Settings:
    """Return the settings with this key in place of any that they name."""
    return settings.model_copy(update={"key": SecretStr(key.text), "key_file": None}) if key else settings


def in_file(path: Path, named_by: str) -> Key:
    try:
        return Key.parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise SetupError(f"{path} cannot be read ({error.strerror}): check {named_by}.") from None
    except ValueError as error:
        raise SetupError(f"{path}, which {named_by} names, holds no key: {error}.") from None


def require(settings: Settings, label: bytes | None, what: object) -> Key | None:
    """Return the configured key if data has its label, and None for data with no label. Else raise SetupError."""
    if (following := next_key(settings)) and following.label == label:
        raise WrongKeyError(
            "CONFIDANT_KEY is the key from before a rotation: set the new one, or run `confidant key rotate` "
            "again, which finishes that rotation and gives its key."
        )
    return key_for(label, what, configured(settings))


def next_key(settings: Settings) -> Key | None:
    """Return the key to which a rotation from the configured one has begun."""
    with suppress(FileNotFoundError, TamperedError):
        if key := configured(settings):
            return Key(key.decrypt((settings.data_dir / NEXT_KEY_FILE).read_bytes()))
    return None


def begin_rotation(settings: Settings, old: Key) -> Key:
    """Return a new key, which is on the disk before anything is encrypted with it."""
    new = Key.generate()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with drafts.whole_file(settings.data_dir / NEXT_KEY_FILE, settings.data_dir) as file:
        file.write(old.encrypt(new.secret))
    return new


def end_rotation(settings: Settings) -> None:
    """Drop the next key, once the configured one is known to open the data."""
    if (settings.data_dir / NEXT_KEY_FILE).exists():
        (settings.data_dir / NEXT_KEY_FILE).unlink()
