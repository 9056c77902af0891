"""What a reader imports. A reader takes measurements from the text that a program printed or wrote."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TextIO

from warpsweep.model.measurement import Better, Measurement
from warpsweep.text import NUMBER, Text, lines_of, quoted
from warpsweep.units import plural

__all__ = [
    "NUMBER",
    "Better",
    "Measurement",
    "Reader",
    "Reading",
    "Text",
    "by_priority",
    "duration",
    "from_yaml",
    "lines_of",
    "measured",
    "plural",
    "quoted",
]


@dataclass(frozen=True)
class Reading:
    """`invalid`: the program rejects its own result. `failed`: the text holds none. Only `ok` has measurements."""

    status: Literal["ok", "invalid", "failed"]
    reason: str = ""
    measurements: Sequence[Measurement] = ()
    # What someone who quotes the numbers should know.
    notes: Sequence[str] = ()
    # The text has numbers, but not the program's verdict on them. Another file of the same run may have both.
    lacks_verdict: bool = False
    # The reader's registered name. warpsweep fills it in.
    kind: str = ""

    @property
    def metrics(self) -> dict[str, Measurement]:
        """The measurements that belong to no row, by name."""
        return {measurement.metric: measurement for measurement in self.measurements if not measurement.row}


@dataclass(frozen=True)
class Reader:
    """What an entry point of `warpsweep.readers` names. A plain function stands for `Reader(function)`."""

    # Gets the run's output, and then each file in turn. The text can be sought in.
    read: Callable[[TextIO], Reading]
    # `warpsweep inspect` tries the reader on a file that holds one of these texts, and on no other.
    marks: Sequence[str] = ()
    # Patterns for the files under {run_dir} that may hold the result.
    files: Sequence[str] = ("*.txt", "*.out", "*.log", "*.yaml")
    # All of its rows' axes and its metrics, if they are known beforehand. Planning then refuses other names.
    axes: Sequence[str] = ()
    metrics: Sequence[str] = ()
    # The report's words for its metrics and axes: {"busbw": "bus bandwidth"}.
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    # The axes whose values are bytes. The report shows them as sizes, such as 1 GiB.
    size_axes: Sequence[str] = ()


def from_yaml(path: Path) -> Reader:
    """A reader that is written as data."""
    from warpsweep.metrics import yaml_reader

    return yaml_reader.load(path)


def by_priority(reading: Reading) -> tuple[int, bool]:
    """A sort key for the readings of one run's files. A rejection in any of them counts first."""
    return ("invalid", "ok", "failed").index(reading.status), reading.lacks_verdict


def measured(metric: str, value: float, unit: str = "", better: Better | None = None) -> Measurement:
    return Measurement(metric=metric, value=value, unit=unit, better=better)


def duration(metric: str, seconds: float) -> Measurement:
    return measured(metric, seconds, "s", "lower")
