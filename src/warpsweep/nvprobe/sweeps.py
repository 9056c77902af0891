"""A sweep that is being built. It accepts only values that its workload accepts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from warpsweep.config import axes
from warpsweep.config.document import scalar
from warpsweep.nvprobe.keys import Keys
from warpsweep.plugins import WORKLOADS


class Text(str):
    """Text from the user's file. It is written in quotes, so that it is not read as a number."""


@dataclass
class Draft:
    name: str
    workload: str
    params: dict[str, object] = field(default_factory=dict)
    grid: dict[str, list[object]] = field(default_factory=dict)
    timeout: str | None = None

    def vary(self, axis: str, values: Iterable[object], keys: Keys, key: str) -> None:
        self.grid[axis] = [value for value in dict.fromkeys(values) if self._takes(axis, value, keys, key)]
        if not self.grid[axis]:
            keys.remark(key, f"{self.workload} has no value left, so its sweep is left out.")

    def fix(self, axis: str, value: object, keys: Keys, key: str) -> None:
        if self._takes(axis, value, keys, key):
            self.params[axis] = value

    def _takes(self, axis: str, value: object, keys: Keys, key: str) -> bool:
        try:
            axes.read_value(axis, scalar(str(value), 0, quoted=True), WORKLOADS.get(self.workload).value.params)
        except ValueError as error:
            keys.remark(key, f"as {self.workload}'s {axis}, {error}")
            return False
        return True
