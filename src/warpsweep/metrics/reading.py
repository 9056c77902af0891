"""What every reader gives."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Measure:
    value: float
    unit: str = ""
    better: Literal["lower", "higher"] | None = None


@dataclass(frozen=True)
class Reading:
    """`invalid`: the program rejects its own result. `failed`: the text holds none. Only `ok` has metrics."""

    kind: str
    status: Literal["ok", "invalid", "failed"]
    reason: str = ""
    metrics: dict[str, Measure] = field(default_factory=dict)
    # What someone who quotes the numbers should know.
    notes: list[str] = field(default_factory=list)
    # The text has numbers, but not the program's verdict on them. Another file of the same run may have both.
    lacks_verdict: bool = False


def most_telling(reading: Reading) -> tuple[int, bool]:
    """A sort key for the readings of one run's files. A rejection in any of them counts first."""
    return ("invalid", "ok", "failed").index(reading.status), reading.lacks_verdict


def seconds(value: float) -> Measure:
    return Measure(value, "s", "lower")
