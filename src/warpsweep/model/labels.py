"""The words that a report uses for metrics, axes and their values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from warpsweep.model.forks import fork_label, without_fork_prefix
from warpsweep.model.measurement import ENERGY, WALL_TIME
from warpsweep.model.study import SIZE_AXES, show_value
from warpsweep.units import Value, as_text, format_binary, format_count, format_size

# For what any sweep may have. A label is written as it would stand within a sentence.
BUILT_IN = {
    WALL_TIME: "wall time",
    ENERGY: "energy",
    "runs_per_s": "throughput",
    "startup_s": "start-up",
    "gpus": "GPUs",
    "gpus=0": "no GPU",
    "gpu_type": "GPU type",
    "gpu_index": "GPU",
    "gpu_memory": "GPU memory budget",
    "gpu_memory=none": "no GPU memory budget",
    "mig": "MIG slice",
    "mig=none": "no MIG",
    "mps": "MPS",
    "mps=on": "MPS",
    "mps=off": "no MPS",
    "cache": "page cache",
    "cache=cold": "a cold cache",
    "cache=warm": "a warm cache",
    "cache=none": "an untouched cache",
    "cpus": "CPUs",
    **{axis: axis for axis in ("memory", "clients", "ranks", "nodes", "node", "commit")},
}
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")

# For the whole numbers of one axis: Ki from 1,024 on, each one's shortest form, or all their digits.
Notation = Literal["binary", "short", "digits"]


@dataclass(frozen=True)
class Labels:
    """`given` has a text for a metric's name, an axis's name, or `axis=value`."""

    given: Mapping[str, str] = field(default_factory=dict)
    # The workload's or the reader's axes whose values are bytes.
    size_axes: Collection[str] = ()
    notations: Mapping[str, Notation] = field(default_factory=dict)

    def get(self, name: str) -> str | None:
        if label := self.given.get(name) or BUILT_IN.get(name):
            return label
        if (plain := without_fork_prefix(name)) != name and (label := self.get(plain)):
            return fork_label(name, label)
        if name.endswith("_total") and (label := self.get(name.removesuffix("_total"))):
            return f"{label} of all clients"
        # A row's axis is named so where a point's axis has taken its name.
        return self.get(name.removeprefix("row.")) if name.startswith("row.") else None

    def of(self, name: str) -> str:
        """Within a sentence. Without a label, it is the name."""
        return self.get(name) or name

    def heading(self, name: str) -> str:
        """For an axis title or a column. A bare name keeps its case."""
        return capitalised(label) if (label := self.get(name)) else name

    def is_size(self, axis: str) -> bool:
        return axis in SIZE_AXES or axis in self.size_axes

    def of_value(self, axis: str, value: Value) -> str | None:
        return self.get(f"{axis}={as_text(value)}")

    def shown(self, axis: str, value: Value) -> str:
        """The value itself, in the notation of its axis."""
        if type(value) is not int:
            return show_value(axis, value)
        if self.is_size(axis):
            return format_size(value)
        match self.notations.get(axis):
            case "binary":
                return format_binary(value)
            case "digits":
                return str(value)
        return format_count(value)

    def as_typed(self, params: Mapping[str, Value], axes: Iterable[str]) -> str:
        """`kind=loop size=16Ki`"""
        return " ".join(f"{axis}={self.shown(axis, params[axis])}" for axis in axes if axis in params)


def notation_of(values: Iterable[Value]) -> Notation:
    """A suffix is used only where all the large values can have one."""
    large = [value for value in values if type(value) is int and abs(value) >= 1000]
    short = [format_count(value) for value in large]
    if not any(text[-1].isdigit() for text in short):
        return "short"
    is_binary = all(value % 1024 == 0 for value in large) and any(text.endswith("i") for text in short)
    return "binary" if is_binary else "digits"


def notations_of(settings: Iterable[Mapping[str, Value]]) -> dict[str, Notation]:
    values: dict[str, set[Value]] = defaultdict(set)
    for setting in settings:
        for axis, value in setting.items():
            values[axis].add(value)
    return {axis: notation_of(own) for axis, own in values.items()}


def capitalised(label: str) -> str:
    """A first word such as p99 or cuDNN stays as it is."""
    first = label.partition(" ")[0]
    return label[0].upper() + label[1:] if first.islower() and _PLAIN_WORD.fullmatch(first) else label
