"""What a plot shows, apart from how it is drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warpsweep.analysis.estimates import Fit
from warpsweep.model.measurement import Measurement
from warpsweep.model.profile import Lane, Roofline
from warpsweep.stats.median import Summary

# More lines than this go into panels, where there is a further axis to divide them by.
CLEAR_LINES = 8
MAX_LINES, MAX_PANELS, MAX_ROWS = 16, 6, 40
# Places in the palette, so that a part of a trace has one colour in every plot.
HUES = {"kernels": 0, "transfers": 2, "mpi": 1, "wait": 3, "cuda_start": 9, "mpi_start": 8, "host": 7, "unknown": 5}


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
    # A finding names its point.
    is_named: bool = False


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
    # The limits of `subject_to`, each with its word.
    bounds: Sequence[tuple[str, float]] = ()
    # The first x that is past the limit of a search for the largest value, with its label.
    limit: tuple[float, str] | None = None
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
    # Its x is a place in a sequence, such as of commits. These are the places where the level changes, with labels.
    steps: Mapping[int, str] | None = None
    # As a legend would name it. A plot's only series takes the colour that this has in the others.
    metric: str = ""
    # A value holds until the next one.
    is_stepped: bool = False
    # The grid has even steps along x, though the marks may not.
    has_even_grid: bool = False
    # It is drawn to show small gaps, so its axis need not start at zero.
    is_close_up: bool = False
    # Follows the caption.
    note: str = ""


@dataclass(frozen=True)
class Timeline:
    name: str
    title: str
    caption: str
    # By the point's label.
    panels: Mapping[str, Sequence[Lane]]


def within_limits(marks: Sequence[Mark], better: str | None, *, has_rows: bool) -> list[Mark]:
    """As many panels, lines and rows as a plot has room for."""
    limits: list[tuple[Callable[[Mark], str], int]] = [
        (lambda mark: mark.panel, MAX_PANELS),
        (lambda mark: mark.line, MAX_LINES),
    ]
    return limited(marks, better, limits + [(lambda mark: mark.x_label, MAX_ROWS)] * has_rows)


def limited(
    marks: Sequence[Mark], better: str | None, limits: Sequence[tuple[Callable[[Mark], str], int]]
) -> list[Mark]:
    """A limit is a way to group the marks, and how many groups may stay. The best and the named marks stay first."""
    best = [(max if better == "higher" else min)(marks, key=lambda mark: mark.value)] if better and marks else []
    by_priority = [*best, *(mark for mark in marks if mark.is_named), *marks]
    for group_of, most in limits:
        kept = set(list(dict.fromkeys(map(group_of, by_priority)))[:most])
        by_priority = [mark for mark in by_priority if group_of(mark) in kept]
    shown = set(map(id, by_priority))
    return [mark for mark in marks if id(mark) in shown]


class Quantity(NamedTuple):
    # As a legend would name it, and as an axis's title.
    metric: str
    heading: str
    unit: str


@dataclass(frozen=True)
class SampleLine:
    label: str
    run: Measurement
    # Of all the point's runs.
    counted: Sequence[float]


@dataclass(frozen=True)
class Samples:
    name: str
    title: str
    caption: str
    quantity: Quantity
    lines: Sequence[SampleLine]


@dataclass(frozen=True)
class Spot:
    line: str
    label: str
    x: Summary
    y: Summary
    is_ringed: bool


@dataclass(frozen=True)
class Scatter:
    name: str
    title: str
    caption: str
    x: Quantity
    y: Quantity
    spots: Sequence[Spot]
    # Whether a line joins its spots, in their order.
    is_joined: bool


@dataclass(frozen=True)
class RooflinePlot:
    name: str
    title: str
    caption: str
    kernels: Mapping[str, Roofline]


AnyChart = RooflinePlot | Chart | Timeline | Samples | Scatter
