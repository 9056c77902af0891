"""What a plot shows, apart from how it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from warpsweep.analysis.estimates import Fit
from warpsweep.model.profile import Lane

# More lines than this go into panels, where there is a further axis to divide them by.
CLEAR_LINES = 8
MAX_LINES, MAX_PANELS, MAX_ROWS = 16, 6, 40
# Places in the palette, so that a part of a trace has one colour in every plot.
HUES = {"kernels": 0, "transfers": 2, "mpi": 1, "wait": 3, "cuda_start": 9, "mpi_start": 8, "host": 7}


@dataclass(frozen=True)
class Mark:
    """One point's figure. `x` is None where the chart has a row for each point instead."""

    panel: str
    line: str
    x: float | None
    x_label: str
    value: float
    low: float | None = None
    high: float | None = None
    runs: Sequence[float] = ()


@dataclass(frozen=True)
class Model:
    panel: str
    line: str
    fit: Fit


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    x_title: str | None
    y_title: str
    unit: str
    marks: list[Mark]
    left_out: int
    without_result: int = 0
    models: Sequence[Model] = ()
    ideal: Sequence[tuple[float, float]] = ()
    # The value that means no change: 0 for percentages, and 1 for ratios.
    level: float | None = None
    # What the hardware can reach, by name.
    references: Sequence[tuple[str, float]] = ()
    # A row's marks add up.
    is_stacked: bool = False
    # Its x is the seconds of one run.
    is_over_time: bool = False
    # A heat map has this. Its marks' lines are its rows.
    rows_title: str | None = None
    better: str | None = None
    # Places in the palette, by line.
    hues: Mapping[str, int] = field(default_factory=dict)
    # Where the marks are not the medians of runs.
    caption: str = ""


@dataclass(frozen=True)
class Timeline:
    name: str
    title: str
    caption: str
    # By the point's label.
    panels: Mapping[str, Sequence[Lane]]
