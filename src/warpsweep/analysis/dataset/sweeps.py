"""A sweep's points with their metrics, and whether the study as a whole has succeeded."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import get_args

from warpsweep.analysis.dataset.default_labels import default_labels
from warpsweep.analysis.dataset.points import PointOutcome
from warpsweep.analysis.dataset.series import MetricSeries
from warpsweep.analysis.metric_names import details_among
from warpsweep.config.axes import is_size
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.metrics.units import direction
from warpsweep.model.forks import is_named, without_fork_prefix
from warpsweep.model.labels import Labels, notations_of
from warpsweep.model.measurement import ENERGY, PROFILERS_PREFIXES, WALL_TIME
from warpsweep.model.run import Status
from warpsweep.model.study import Study, StudySweep
from warpsweep.model.tables import RESERVED_NAMES
from warpsweep.plugins import WORKLOADS, PluginError
from warpsweep.tuning.search import Finished, SearchState
from warpsweep.units import plural

_ANSWERS = ("ok", "infeasible")


@dataclass(frozen=True)
class SweepOutcome:
    sweep: StudySweep
    points: list[PointOutcome]
    searches: Sequence[SearchState] = ()
    # Searches for a commit. They have no winner to show, so the report treats their points as those of a grid.
    bisections: Sequence[SearchState] = ()
    # The axes across which `agree` compared nothing, each with the metric that differs along it.
    problem_axes: dict[str, str] = field(default_factory=dict)

    @property
    def axes(self) -> list[str]:
        return self.sweep.axes

    @property
    def varied(self) -> list[str]:
        return self.sweep.varied

    @cached_property
    def labels(self) -> Labels:
        """`labels.heading(name)` titles a plot's axis or a column, and `labels.of(name)` stands within a sentence."""
        stated = self._stated_labels()
        units = {series.metric: series.unit for point in self.points for series in _with_rows(point)}
        units |= {name: metric.unit for name, metric in self.sweep.metrics.items() if metric.unit}
        unlabelled = {name: unit for name, unit in units.items() if not stated.get(name) and name not in self.axes}
        taken = {stated.of(name) for name in (*units, *self.axes, *self.row_columns) if name not in unlabelled}
        rows = (row for point in self.points for row in point.row_labels.values())
        of_rows = ({self.row_columns[axis]: value for axis, value in row.items()} for row in rows)
        notations = notations_of(chain((point.params for point in self.points), of_rows))
        return Labels({**default_labels(unlabelled, taken), **stated.given}, stated.size_axes, notations)

    def _stated_labels(self) -> Labels:
        if self.sweep.labels is not None:
            return Labels(self.sweep.labels, self.sweep.size_axes)
        # Stored without labels, so those of a workload that is installed stand in.
        with suppress(PluginError):
            workload = WORKLOADS.get(self.sweep.program).value
            return Labels(workload.labels, [axis for axis in self.axes if is_size(axis, workload.params)])
        return Labels()

    @cached_property
    def row_columns(self) -> dict[str, str]:
        """Each axis of its runs' rows, with its name among the sweep's axes and in the tables."""
        labels = (labels for point in self.points for labels in point.row_labels.values())
        axes, taken = dict.fromkeys(axis for own in labels for axis in own), {*self.axes, *RESERVED_NAMES}
        return {axis: ROW_PREFIX + axis if axis in taken else axis for axis in axes}

    def column_of(self, name: str) -> str:
        """For a name in the config, where a point's axis comes before a row's."""
        return name if name in self.axes else self.row_columns.get(name.removeprefix(ROW_PREFIX), name)

    @property
    def counts(self) -> dict[Status, int]:
        return count_statuses(self.points)

    @cached_property
    def metrics(self) -> dict[str, str]:
        """Name and unit of each timed metric, the main one first."""
        found = {series.metric: series.unit for point in self.points for series in point.metric_series}
        timed = [name for name in found if not name.startswith(PROFILERS_PREFIXES)]
        # A name without a fork's prefix comes first.
        main = sorted((name for name in found if is_named(name, self.sweep.metric)), key=len)
        unmarked = [name for name in timed if without_fork_prefix(name) == name]
        own = (name for name in (*unmarked, *timed) if without_fork_prefix(name) not in (WALL_TIME, ENERGY))
        return {name: found[name] for name in (*main, *own, *unmarked, *timed)}

    @property
    def key_metrics(self) -> list[str]:
        return list(dict.fromkeys([*list(self.metrics)[:1], *({WALL_TIME} & set(self.metrics))]))

    @cached_property
    def judged_metrics(self) -> list[str]:
        """The key metrics, and each other timed one that has a direction and is no mere detail of another."""
        every = (series for point in self.points for series in point.metric_series)
        directed = {series.metric for series in every if direction(series.better, series.unit)}
        others = directed - details_among(self.metrics) - {ENERGY}
        return list(dict.fromkeys([*self.key_metrics, *(name for name in self.metrics if name in others)]))

    @cached_property
    def axes_with_results(self) -> list[str]:
        """Those that vary among the points that have a result."""
        params = [point.params for point in self.points if point.metric_series]
        return [axis for axis in self.varied if len({values.get(axis) for values in params}) > 1]


@dataclass(frozen=True)
class StudyOutcome:
    study: Study
    sweeps: list[SweepOutcome]

    @property
    def selected(self) -> list[SweepOutcome]:
        return [outcome for outcome in self.sweeps if outcome.sweep.name in self.study.selected]

    def why_not_a_success(self) -> str | None:
        """Every point of a grid must have an answer or be skipped, and every search a winner.

        Some point must not be skipped. Under Slurm, one in each sweep.
        """
        of_grids = count_statuses(
            [
                point
                for outcome in self.selected
                if not outcome.sweep.tuning
                for point in outcome.points
                if not point.is_gap
            ]
        )
        wrong: dict[Status, int] = {key: n for key, n in of_grids.items() if key not in (*_ANSWERS, "skipped")}
        if wrong:
            return f"Not every point has its result: {describe_counts(wrong)}."
        for outcome in self.selected:
            if any(not search.search.skip_reason and search.winner is None for search in outcome.searches):
                return f"Not every search of {outcome.sweep.name} has a confirmed winner."
            for search in (search for search in outcome.bisections if not (search.winner or search.search.skip_reason)):
                action = search.next_action()
                return action.why_none if isinstance(action, Finished) else f"{outcome.sweep.name} is not yet bisected."
        if failing := sum(bool(point.unmet) for outcome in self.selected for point in outcome.points):
            return f"What the config expects does not hold for {plural(failing, 'point')}."
        idle = [outcome.sweep.name for outcome in self.selected if not outcome.counts.keys() & _ANSWERS]
        if len(idle) == len(self.selected):
            return "Every point was skipped."
        return f"Every point of {', '.join(idle)} was skipped." if idle and self.study.under_slurm else None


def _with_rows(point: PointOutcome) -> Iterable[MetricSeries]:
    return chain(point.metric_series, *point.row_series.values())


def count_outcomes(points: Sequence[PointOutcome]) -> dict[str, int]:
    """As `count_statuses`, for a reader: a point that breaks a bound is not called ok."""
    broken = sum(point.status == "ok" and bool(point.broken_bounds) for point in points)
    counts: dict[str, int] = {"ok": -broken, "out of bounds": broken}
    for status, count in count_statuses(points).items():
        counts[status] = counts.get(status, 0) + count
    return {name: count for name, count in counts.items() if count}


def count_statuses(points: Sequence[PointOutcome]) -> dict[Status, int]:
    counts = Counter(point.status for point in points)
    return {status: counts[status] for status in get_args(Status) if counts[status]}


def describe_counts(counts: Mapping[str, int] | Mapping[Status, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())
