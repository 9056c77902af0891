"""Loads a config, and points at the line when something in it is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from warpsweep.config import document
from warpsweep.config.schema import Config
from warpsweep.errors import ConfigError, InputError
from warpsweep.model.commits import Checkouts, Commits
from warpsweep.text import legible

DEFAULT_CONFIG = Path("config/config.yaml")

_MESSAGES = {
    "missing": "this key is required.",
    "model_type": "keys with values are needed here.",
    "dict_type": "keys with values are needed here.",
    "list_type": "a list is needed here.",
    "string_type": "text is needed here. Text that starts with '{' or '[', or holds ': ', needs quotes.",
    "too_short": "at least one entry is needed.",
    "bool_parsing": "write true or false.",
    "bool_type": "write true or false.",
}


@dataclass(frozen=True)
class Place:
    """A spot in the config that errors can point at."""

    root: document.Node
    path: tuple[str | int, ...] = ()

    def at(self, *steps: str | int) -> "Place":
        return Place(self.root, (*self.path, *steps))

    def error(self, message: str) -> ConfigError:
        keys = ".".join(str(step) for step in self.path if isinstance(step, str) and step != "[key]")
        return ConfigError(document.line_of(self.root, self.path), f"{keys}: {message}" if keys else message)


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    text: str
    config: Config
    place: Place
    # By sweep, once planning has resolved each `git`.
    commits: dict[str, Commits] = field(default_factory=dict)
    checkouts: dict[str, Checkouts] = field(default_factory=dict)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before errors that give a line."""
    try:
        yield
    except ConfigError as error:
        raise InputError(legible(f"{path}, {error}")) from None


def explain(error: ValidationError, place: Place) -> ConfigError:
    first = error.errors()[0]
    message = _MESSAGES.get(first["type"]) or first["msg"].removeprefix("Value error, ")
    if message.startswith("Input should"):
        message = f"'{first['input']}' is not allowed: it{message.removeprefix('Input')}."
    return place.at(*first["loc"]).error(message)


def load_config(path: Path) -> ConfigFile:
    with naming(path):
        try:
            text = document.read_text(path)
        except OSError as error:
            hint = " `warpsweep init DIR` makes a study folder with one." if path == DEFAULT_CONFIG else ""
            raise InputError(f"cannot read the config {path}: {error.strerror}.{hint}") from None
    return parse_config(path, text)


def parse_config(path: Path, text: str) -> ConfigFile:
    with naming(path):
        root = document.parse(text)
        if not isinstance(root, document.Mapping):
            raise ConfigError(1, "a config needs a top-level key 'sweeps'.")
        try:
            return ConfigFile(path, text, Config.model_validate(root), Place(root))
        except ValidationError as error:
            raise explain(error, Place(root)) from None
