"""Reads nvprobe's keys, and keeps track of those that nobody has taken."""

from dataclasses import dataclass

from warpsweep.config.document import Mapping, Node, Scalar, scalar
from warpsweep.errors import ConfigError, suggest
from warpsweep.units import parse_number

_TRUE, _FALSE = ("true", "yes", "on"), ("false", "no", "off")


@dataclass(frozen=True, order=True)
class Remark:
    """Something that is not carried over, or not as it was."""

    line: int
    key: str
    text: str

    def __str__(self) -> str:
        return f"{self.key} (line {self.line}): {self.text}"


class Keys:
    """One mapping of the file. A key without a value counts as absent."""

    def __init__(self, node: Node, path: str, line: int, remarks: set[Remark]) -> None:
        if not isinstance(node, Mapping | None):
            raise ConfigError(node.line, f"{path}: keys with values are needed here.")
        self._node = node or Mapping()
        self._lines = {str(key): key.line for key in self._node}
        self._line = line
        self._remarks = remarks
        self._taken: set[str] = set()
        self.path = path

    @property
    def names(self) -> list[str]:
        return list(self._lines)

    def take(self, key: str) -> Node:
        self._taken.add(key)
        return self._node.get(scalar(key, self._line))

    def section(self, key: str) -> "Keys":
        return Keys(self.take(key), self._path_of(key), self._line_of(key), self._remarks)

    def sections(self, key: str) -> list["Keys"]:
        entries = self.take(key)
        if not isinstance(entries, list) or not all(isinstance(entry, Mapping) for entry in entries):
            raise self.error(key, "a list is needed here, of entries such as '- name: bandwidth'.")
        return [Keys(entry, self._path_of(key), entry.line, self._remarks) for entry in entries if entry is not None]

    def text(self, key: str, default: str = "") -> Scalar:
        value = self.take(key)
        if not isinstance(value, Scalar | None):
            raise self.error(key, "one value is needed here.")
        return value or scalar(default, self._line_of(key))

    def texts(self, key: str, *default: object) -> list[Scalar]:
        node = self.take(key)
        if node is None:
            return [scalar(str(value), self._line_of(key)) for value in default]
        values = node if isinstance(node, list) else [node]
        if not all(isinstance(value, Scalar) for value in values):
            raise self.error(key, "a list of single values is needed here.")
        return [value for value in values if isinstance(value, Scalar)]

    def count(self, key: str, default: int) -> int:
        return self._whole(key, self.text(key, str(default)))

    def counts(self, key: str, *default: int) -> list[int]:
        return [self._whole(key, typed) for typed in self.texts(key, *default)]

    def is_on(self, key: str) -> bool:
        typed = self.text(key, _TRUE[0])
        if typed.lower() not in (*_TRUE, *_FALSE):
            raise self.error(key, f"write true or false, not '{typed}'.")
        return typed.lower() in _TRUE

    def remark(self, key: str, text: str) -> None:
        self._remarks.add(Remark(self._line_of(key), self._path_of(key), text))

    def leave(self, key: str, why: str) -> None:
        """For a key of nvprobe's that is not carried."""
        self.take(key)
        if key in self._lines:
            self.remark(key, why)

    def leave_unless_taken(self, key: str, why: str) -> None:
        if key not in self._taken:
            self.leave(key, why)

    def leave_the_rest(self) -> None:
        for key in self._lines.keys() - self._taken:
            self.remark(key, f"unknown key. {suggest(key, self._taken)}")

    def error(self, key: str, message: str) -> ConfigError:
        return ConfigError(self._line_of(key), f"{self._path_of(key)}: {message}")

    def _whole(self, key: str, typed: Scalar) -> int:
        number = parse_number(typed.strip())
        if number is None or number != number.to_integral_value():
            raise ConfigError(typed.line, f"{self._path_of(key)}: '{typed}' is not a whole number.")
        return int(number)

    def _line_of(self, key: str) -> int:
        return self._lines.get(key, self._line)

    def _path_of(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key
