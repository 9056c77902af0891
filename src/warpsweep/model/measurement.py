"""A number that a run has measured."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from warpsweep.units import Value

Better = Literal["lower", "higher"]
Reduction = Literal["max", "min", "mean", "sum"]

WALL_TIME = "wall_s"
ENERGY = "energy_j"
# Worked out from a run's other metrics where it has clients.
THROUGHPUT = "runs_per_s"
TOTAL = "_total"
TRACE_PREFIX = "nsys."
COUNTERS_PREFIX = "ncu."
PROFILERS_PREFIXES = (TRACE_PREFIX, COUNTERS_PREFIX)


def is_reserved_metric(name: str) -> bool:
    return name == WALL_TIME or name.startswith(PROFILERS_PREFIXES)


class Measurement(BaseModel):
    """The one form of a measured number, from the reader that finds it to the tables."""

    metric: str
    value: FiniteFloat
    unit: str = ""
    better: Better | None = None
    # The labels of its row, where a run gives a table. Empty for a metric of the whole run.
    row: dict[str, Value] = {}
    # The series within the run that `value` was taken from.
    samples: tuple[FiniteFloat, ...] = ()
    # Of a long series only each nth sample is kept. The first `skipped` of those did not count.
    sample_step: int = 1
    skipped: int = 0
    # With several clients or ranks: the value of each that has one, and `value` is their mean. For wall_s, the longest.
    each: tuple[float, ...] = ()
    # Of those clients or ranks that have samples, the lowest and the highest, until it is known which one counts.
    extremes: tuple["Measurement", ...] = ()
    # The client or rank that `samples` and `value` are from. None for a lone program, or a value that joins several.
    source: int | None = None
    # The place value of the last printed digit, in `unit`. None where the number was not read from text.
    resolution: float | None = None
    # The unit in the label or the heading of its samples, where it has no `unit`.
    label_unit: str = ""

    @property
    def key(self) -> tuple[str, frozenset[tuple[str, Value]]]:
        """A run has one measurement for each."""
        return self.metric, frozenset(self.row.items())


class Answer(BaseModel):
    """What one output or file holds of a table or a series, or why that cannot be read."""

    measurements: list[Measurement] = []
    problem: str = ""
    # The problem is only that it holds none, which is usual for all ranks but one.
    is_absent: bool = False


class PatternMatch(BaseModel, frozen=True):
    """The number that a pattern matched last, as it was printed. It gets the metric's unit when it is read."""

    value: FiniteFloat
    # The known unit that followed the number, if any. A duration such as 1m2.5s is in seconds.
    # A suffix, and a unit from the number's label, start with one of the marks in metrics/marks.py.
    unit: str = ""
    resolution: float | None = None
    # Whether earlier matches had other values.
    has_other_values: bool = False
    # The unit of an earlier match, where that shows that the program picks its unit.
    other_unit: str = ""


class Reference(BaseModel):
    """What the hardware can reach in a metric, measured once in the run's job."""

    name: str
    metric: str
    value: float = Field(gt=0, allow_inf_nan=False)
    detail: str = ""
